import errno
import gzip
import hashlib
import io
import json
import os
import random
import stat
import struct
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from gpulab.cells.notebook_files import Cell
from gpulab.errors import BadFileError, UnavailableError, UsageError
from gpulab.grading import archives
from gpulab.grading.intake import expand, read_submission
from gpulab.submission.manifest import Manifest

CREATED = datetime(2021, 2, 3, 4, 5, 6, tzinfo=UTC)
SAVED = datetime(2020, 6, 1, 12, tzinfo=UTC)


def notebook(*texts):
    cells = [{"cell_type": "code", "source": text} for text in texts]
    return json.dumps({"cells": cells}, indent=1, ensure_ascii=False).encode()


def sha(raw):
    return hashlib.sha256(raw).hexdigest()


FRONT, LAB, OLD = notebook("front"), notebook("a = 'é'\nb = 2"), notebook("old")
BOOK = {"book/index.ipynb": FRONT, "book/02.ipynb": LAB}
CELLS = {(Cell(True, "front"),), (Cell(True, "a = 'é'\nb = 2"),)}


def with_manifest(created=CREATED):
    listed = Manifest(created, "1", {name: sha(raw) for name, raw in BOOK.items()})
    return BOOK | {"submission.json": listed.dumps().encode()}


def inside(folder, files):
    return {f"{folder}/{name}": raw for name, raw in files.items()}


def zipped(files, method=zipfile.ZIP_DEFLATED, mode=0):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, raw in files.items():
            info = zipfile.ZipInfo(name, SAVED.astimezone().timetuple()[:6])
            info.external_attr = mode << 16
            archive.writestr(info, raw, method)
    return buffer.getvalue()


def tarred(files, *special):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, raw in files.items():
            archive.addfile(member(name, size=len(raw)), io.BytesIO(raw))
        for info in special:
            archive.addfile(info)
    return buffer.getvalue()


def member(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"mtime": int(SAVED.timestamp()), **fields}.items():
        setattr(info, field, value)
    return info


def tgz(files):
    return gzip.compress(tarred(files))


def listing_edited(raw, offset, layout, value):
    """A zip with one field of its last entry's header changed."""
    edited = bytearray(raw)
    struct.pack_into(layout, edited, raw.rindex(b"PK\x01\x02") + offset, value)
    return bytes(edited)


def put(path, content):
    if isinstance(content, dict):
        for name, raw in content.items():
            put(path / name, raw)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (SAVED.timestamp(),) * 2)
    return path


@pytest.fixture
def read(tmp_path):
    return lambda content: read_submission(put(tmp_path / "handed in.pdf", content))


def refusal(read, content):
    with pytest.raises(BadFileError, match="^handed in.pdf is refused: ") as caught:
        read(content)
    return str(caught.value)


LITTER = ("__MACOSX/book", ".ipynb_checkpoints", "_build/executed", "html", ".venv/book", ".backup")
MESSY = {
    "clean": BOOK,
    "wrapped": inside("Téam 七/final (1)", BOOK),
    "dotted": inside(".", BOOK),
    "renamed": {"Copy of front.IPYNB": FRONT, "läb.ipynb.txt": LAB},
    "no suffix": {"front": FRONT, "lab.json": LAB, "other.json": b'{"a": 1}'},
    "same names": {"a/x.ipynb": FRONT, "b/x.ipynb": LAB},
    "litter": BOOK | {f"{folder}/02.ipynb": OLD for folder in LITTER},
    "copies": BOOK | {"book/._02.ipynb": b"\0\5", "book/02.ipynb.bak": OLD, "old.zip": zipped({})},
    "CRLF and BOM": BOOK | {"book/02.ipynb": b"\xef\xbb\xbf" + LAB.replace(b"\n", b"\r\n")},
    "UTF-16": BOOK | {"book/02.ipynb": LAB.decode().encode("utf-16")},
    "in a zip": {"x/upload": zipped(BOOK), "report.docx": zipped({}), "__MACOSX/._upload": b""},
    "in a tar": {"upload.tgz": tgz(BOOK)},
}


@pytest.mark.parametrize("pack", [zipped, tarred, tgz, dict])
@pytest.mark.parametrize("mess", MESSY)
def test_a_messy_submission_reads_as_the_clean_one(read, pack, mess):
    submission = read(pack(MESSY[mess]))
    assert {notebook.cells for notebook in submission.notebooks} == CELLS
    assert len({notebook.name for notebook in submission.notebooks}) == 2
    assert (submission.notes, submission.created) == ((), SAVED)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (zipped({"/": b"", "top\\": b"", "top\\é.ipynb": LAB, "top\\html\\x.ipynb": OLD}), "é"),
        (zipped({"XX.ipynb": LAB}).replace(b"XX", "é".encode()), "é"),
        (zipped({"XX.ipynb": LAB}).replace(b"XX", b"\x82\x82"), "éé"),
        (tarred({"e\u0301.ipynb": LAB}), "é"),
        (tarred({"\udce9\x1b.ipynb": LAB}), "\ufffd\ufffd"),
        (LAB.decode().encode("utf-16"), "handed in"),
    ],
    ids=range(6),
)
def test_names_in_any_encoding_can_be_shown(read, content, name):
    assert [notebook.stem for notebook in read(content).notebooks] == [name]


def test_the_digest_is_the_archives_however_it_is_wrapped(tmp_path):
    raw = zipped(inside("team", with_manifest()))
    for index, content in enumerate([raw, {"a.zip": raw}, tgz({"a.zip": raw})]):
        found = read_submission(put(tmp_path / str(index), content))
        assert (found.digest, found.created, found.notes) == (sha(raw), CREATED, ())


def test_a_folders_digest_follows_its_notebooks(tmp_path):
    folders = [BOOK, inside("x", MESSY["litter"]), BOOK | {"book/02.ipynb": OLD}]
    a, b, c = (read_submission(put(tmp_path / str(i), f)).digest for i, f in enumerate(folders))
    assert a == b != c


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (BOOK | {"book/03.ipynb": LAB[:40]}, "03.ipynb is truncated"),
        (BOOK | {"submission.json": b"{"}, "submission.json is truncated"),
        (with_manifest() | {"book/02.ipynb": OLD}, "since `gpulab submit` wrote"),
        ({n: r for n, r in with_manifest().items() if r != LAB}, "missing: book/02.ipynb"),
        (BOOK | inside("unpacked", with_manifest()), "second copy of the course in unpacked"),
        ({"02.ipynb": LAB, "a.zip": zipped(BOOK)}, "Passed over a.zip"),
    ],
)
def test_an_oddity_gets_a_note(read, files, words):
    [note] = read(zipped(files)).notes
    assert words in note


def test_a_date_in_the_future_is_replaced_by_the_files_own(read):
    for content in (
        zipped(with_manifest(datetime.now(UTC) + timedelta(days=9))),
        tarred({}, member("a.ipynb", mtime=10**30))[:1536] + tarred(BOOK),
    ):
        submission = read(content)
        assert submission.created == SAVED and "in the future" in submission.notes[-1]


REFUSED = {
    "leads outside": [
        pack(BOOK | {name: b""})
        for name in ("../x", "a/../../x", "/x", "..\\x", "C:\\x", ".venv/../../x")
        for pack in (zipped, tarred)
    ],
    "is a link": [
        zipped(BOOK, mode=stat.S_IFLNK),
        *(tarred(BOOK, member("x", type=kind)) for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE)),
    ],
    "special file": [
        tarred(BOOK, member("x", type=kind)) for kind in (tarfile.CHRTYPE, tarfile.FIFOTYPE)
    ],
    "encrypted": [listing_edited(zipped(BOOK), 8, "<H", 1)],
    "02.ipynb twice": [pack(BOOK | {"./book/02.ipynb": OLD}) for pack in (zipped, tarred)],
    "another method": [zipped(BOOK, zipfile.ZIP_BZIP2)],
    "truncated or damaged": [
        zipped(BOOK)[:-30],
        tarred(BOOK)[:1024],
        tgz(BOOK)[:-6],
        listing_edited(zipped(BOOK), 24, "<I", 5),
        listing_edited(zipped(BOOK), 24, "<I", 5000),
        listing_edited(zipped(BOOK), 20, "<I", 2**30),
        tarred(BOOK, member("x", pax_headers={"comment": "1" * 50_000})),
        member("x", size=-1024).tobuf(tarfile.GNU_FORMAT) + tarred(BOOK),
    ],
    "02.ipynb is over the limit of 20 MiB": [listing_edited(zipped(BOOK), 24, "<I", 21 * 2**20)],
    "unpacked size is over the limit of 1 GiB": [
        listing_edited(zipped(BOOK | {"x": b""}), 24, "<I", 2**31),
        gzip.compress(member("x", size=2**40).tobuf()),
    ],
    "header of a file is over": [member("x", type=tarfile.XHDTYPE, size=2**30).tobuf()],
    "100 notebooks": [zipped({f"{n}.ipynb": LAB for n in range(101)})],
    "1,000 cells in x.ipynb": [{"x.ipynb": notebook(*["1"] * 1001)}],
    "the code in x.ipynb is over": [{"x.ipynb": notebook("1" * 2**20, "2")}],
    "lists and tables": [{"x.ipynb": b"[" * 2**20}],
    "32 folders": [pack({"a/" * 33 + "x.ipynb": LAB}) for pack in (zipped, dict)],
    "an archive in an archive in": [zipped({"a": zipped({"b": zipped(BOOK)})})],
    "the archives a.zip and b.zip": [zipped({"a.zip": zipped(BOOK), "b.zip": zipped(BOOK)})],
    "a book in each of a and b": [zipped(inside("a", BOOK) | inside("b", BOOK))],
    "holds no notebook": [zipped({}), {"report.pdf": b"%PDF"}],
    "no notebook. x.ipynb is truncated": [{"x.ipynb": LAB[:40]}],
    "it is empty": [b""],
    "a PDF file": [b"%PDF-1.7"],
    "a RAR file": [{"a.rar": b"Rar!\x1a\x07"}],
}


@pytest.mark.parametrize(
    ("words", "index"), [(words, i) for words, cases in REFUSED.items() for i in range(len(cases))]
)
def test_a_refusal_names_its_cause(read, words, index):
    assert words in refusal(read, REFUSED[words][index])


@pytest.mark.parametrize(
    ("limit", "content", "words"),
    [
        ("MOST_ENTRIES", zipped(BOOK), "files and folders"),
        ("LARGEST_NOTEBOOKS", BOOK, "the sum of its notebooks"),
        ("LARGEST_ZIP_LISTING", zipped(BOOK), "its list of files"),
        ("LARGEST_TAR_LISTING", tarred(BOOK), "its list of files"),
        ("MOST_READS", tgz(BOOK), "damaged"),
    ],
    ids=range(5),
)
def test_the_larger_limits_hold(read, monkeypatch, limit, content, words):
    monkeypatch.setattr(archives, limit, 1)
    assert words in refusal(read, content)


def test_a_huge_file_is_refused_unread(tmp_path):
    os.truncate(put(tmp_path / "a.zip", b""), 2**40)
    with pytest.raises(BadFileError, match="over the limit of 200 MiB"):
        read_submission(tmp_path / "a.zip")


@pytest.mark.parametrize("pack", [zipped, tarred, tgz])
def test_any_damage_is_the_submissions_fault(read, pack):
    whole, chance, refused = pack(with_manifest()), random.Random(0), 0
    for _ in range(200):
        raw = bytearray(whole)
        for _ in range(3):
            raw[chance.randrange(min(len(raw), 3000))] = chance.randrange(256)
        try:
            assert read(bytes(raw)).notebooks
        except BadFileError:
            refused += 1
    assert refused


def test_links_in_a_folder_are_never_followed(tmp_path):
    other = put(tmp_path / "other", {"03.ipynb": OLD})
    team = put(tmp_path / "team", BOOK | {".venv/bin/x": b""})
    (team / ".venv/bin/python").symlink_to("nowhere")
    (team / "book/03.ipynb").symlink_to(other / "03.ipynb")
    (team / "more").symlink_to(other)
    os.mkfifo(team / "pipe.ipynb")
    submission = read_submission(team)
    assert {notebook.cells for notebook in submission.notebooks} == CELLS
    assert submission.notes == ("Links are not followed: book/03.ipynb and more.",)


def test_the_links_of_a_packed_environment_are_passed_over(read):
    assert read(tarred(BOOK, member(".venv/bin/python", type=tarfile.SYMTYPE))).notes == ()


def test_a_failing_disk_is_the_machines_fault(read, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "open", fail)
    with pytest.raises(UnavailableError, match="Input/output error"):
        read(zipped(BOOK))


ZIP = zipped(BOOK)
CLASSES = {
    "archives": (
        {"b.zip": ZIP, "a": tgz(BOOK), "broken.zip": b"", "roster.csv": b"id", "._a.zip": b""},
        ["a", "b.zip", "broken.zip"],
    ),
    "a folder each": (
        {"a/s.zip": ZIP, "b/x.ipynb": LAB, "c/report.pdf": b"%PDF"} | inside("d/course", BOOK),
        ["a", "b", "c", "d"],
    ),
    "wrapped, with two tries": (
        inside("export", {"a/1.zip": ZIP, "a/2.zip": ZIP, "b/1.zip": ZIP}),
        ["export/a/1.zip", "export/a/2.zip", "export/b"],
    ),
    "an archive and a notebook": ({"a.zip": ZIP, "b.ipynb": LAB}, ["a.zip", "b.ipynb"]),
    "beside the course file": (
        {"a.zip": ZIP, "b.zip": ZIP, "course.toml": b""},
        ["a.zip", "b.zip"],
    ),
    "one archive": ({"a.zip": ZIP}, ["a.zip"]),
    "a course folder": (BOOK | {"1.zip": ZIP, "2.zip": ZIP, "x/y.ipynb": LAB}, ["."]),
    "an unpacked archive": (inside("team", with_manifest()), ["."]),
    "a book": ({"index.ipynb": FRONT, "02.ipynb": LAB, "1.zip": ZIP}, ["."]),
    "loose notebooks": ({"a.ipynb": FRONT, "b.ipynb": LAB, "more/c.ipynb": LAB}, ["."]),
    "nothing": ({"roster.csv": b"id"}, ["."]),
}


@pytest.mark.parametrize("layout", CLASSES)
def test_a_folder_stands_for_the_submissions_in_it(tmp_path, layout):
    files, names = CLASSES[layout]
    assert expand([put(tmp_path, files)]) == [tmp_path / name for name in names]


def test_each_submission_is_listed_once(tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path, {"class/a/s.zip": ZIP, "class/b.zip": ZIP}))
    Path("link").symlink_to("class/b.zip")
    given = [Path("class"), tmp_path / "class/a/s.zip", Path("class/../class"), Path("link")]
    assert expand(given) == [Path("class/a"), Path("class/b.zip")]
    with pytest.raises(UsageError, match="There is no absent.zip"):
        expand([Path("absent.zip")])


def test_a_link_among_the_submissions_is_refused_by_name(tmp_path):
    (put(tmp_path, {"a.zip": ZIP, "b.zip": ZIP}) / "c.zip").symlink_to("a.zip")
    with pytest.raises(BadFileError, match="c.zip is refused: it is a link"):
        read_submission(expand([tmp_path])[2])
