import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gpulab.errors import BadFileError, UnavailableError
from gpulab.loading import folders, page_cache, pictures
from gpulab.network import dataset


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    monkeypatch.setenv("GPULAB_CACHE", str(tmp_path / "cache"))
    return folders.shipped(4)


def test_the_files_are_written_once_and_again_if_one_is_lost(shipped, monkeypatch):
    made, jpeg = [], pictures.jpeg
    monkeypatch.setattr(pictures, "jpeg", lambda *given: made.append(1) or jpeg(*given))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(folders.write_once, [shipped] * 3))
    assert len(made) == 5 and shipped.labels == dataset.load_test_set(5)[1].tolist()
    before = [path.read_bytes() for path in shipped.paths]
    assert all(content.startswith(b"\xff\xd8") for content in before)
    shipped.paths[2].unlink()
    folders.write_once(shipped)
    assert [path.read_bytes() for path in shipped.paths] == before


def test_a_full_disk_leaves_no_part_of_the_folder(shipped, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UnavailableError, match="No space left.*GPULAB_CACHE"):
        folders.write_once(shipped)
    assert not list(Path(shipped.folder).parent.rglob("*.jpg"))


def test_a_folder_is_split_and_keyed_by_its_files(photos):
    (photos / "dark" / "._0.jpg").write_text("a Mac's")
    (photos / "dark" / "notes.txt").write_text("no image")
    (photos / "light" / "0.jpg").rename(photos / "light" / "0.JPEG")
    files = folders.in_folder(photos, 1000)
    assert (len(set(files.names)), files.trained, files.classes) == (30, 24, 2)
    assert files.labels == [int(name.startswith("light")) for name in files.names]
    assert folders.in_folder(photos, 8).names == files.names[:10]
    assert folders.in_folder(photos, 1000) == files
    files.paths[0].write_bytes(b"changed")
    assert folders.in_folder(photos, 1000).digest != files.digest


@pytest.mark.parametrize("name", ["dark", "absent", "dark/0.jpg"])
def test_what_is_no_folder_of_classes_is_named(photos, name):
    with pytest.raises(BadFileError, match=f"{name}.*a folder for each class"):
        folders.in_folder(photos / name, 10)


def test_every_kind_of_corrupt_file_is_named(photos):
    paths = [photos / "dark" / f"{number}.jpg" for number in range(5)]
    paths[0].write_bytes(paths[0].read_bytes()[:-200])
    paths[1].write_bytes(b"")
    paths[2].write_text("<html>Not found</html>")
    paths[3].unlink()
    with pytest.raises(BadFileError, match="^4 images cannot be read") as raised:
        pictures.readable(paths, "")
    assert [str(path) in str(raised.value) for path in paths] == [True] * 4 + [False]


@pytest.mark.skipif(not shutil.which("fincore"), reason="util-linux's fincore is not installed")
def test_the_page_cache_is_as_fincore_finds_it(photos):
    paths = sorted(photos.rglob("*.jpg"))  # of one page each
    page_cache.evict(paths)
    page_cache.warm(paths[:10])
    share = page_cache.share_held(paths)
    held = subprocess.check_output(["fincore", "-n", "-o", "PAGES", *paths]).split()
    assert share == sum(map(int, held)) / len(paths) >= 1 / 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux withholds the answer")
def test_the_page_cache_is_unknown_for_other_people_s_files(photos, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: -1)
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert page_cache.share_held(list(photos.rglob("*.jpg"))) is None
