import gzip
import hashlib
import shutil

import numpy as np
import pytest
import torch

from gpulab import project
from gpulab.errors import BadFileError, UsageError
from gpulab.network import dataset


@pytest.fixture
def copied_test_set(tmp_path, monkeypatch):
    folder = shutil.copytree(project.data_folder() / "fashion-mnist", tmp_path / "fashion-mnist")
    monkeypatch.setattr(project, "data_folder", lambda: tmp_path)
    return folder


def test_the_test_set_has_a_thousand_images_of_each_class():
    images, labels = dataset.load_test_set()
    assert (images.shape, images.dtype, labels.dtype) == ((10_000, 28, 28), np.uint8, np.uint8)
    assert np.bincount(labels).tolist() == [1000] * len(dataset.CLASSES)


def test_a_count_takes_the_first_images():
    images, labels = dataset.load_test_set(3)
    assert len(images) == 3
    assert [dataset.CLASSES[label] for label in labels] == ["Ankle boot", "Pullover", "Trouser"]


@pytest.mark.parametrize("count", [0, -1, 10_001, 2.5])
def test_an_impossible_count_is_refused(count):
    with pytest.raises(UsageError, match="1 to 10,000"):
        dataset.load_test_set(count)


@pytest.mark.parametrize("name", [*dataset.TEST_FILES, "SHA256SUMS"])
@pytest.mark.parametrize("harm", ["deleted", "truncated"])
def test_a_harmed_test_set_is_refused(copied_test_set, name, harm):
    path = copied_test_set / name
    if harm == "deleted":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(BadFileError, match=f"{name}.*Restore"):
        dataset.load_test_set(1)


def test_windows_line_endings_in_the_checksums_change_nothing(copied_test_set):
    before = dataset.test_set_digest()
    sums = copied_test_set / "SHA256SUMS"
    sums.write_text(sums.read_text(), newline="\r\n")
    assert dataset.test_set_digest() == before
    assert len(dataset.load_test_set(1)[0]) == 1


def test_the_digest_follows_the_checksums(copied_test_set):
    before = dataset.test_set_digest()
    sums = copied_test_set / "SHA256SUMS"
    sums.write_text("0" * 64 + sums.read_text()[64:])
    assert dataset.test_set_digest() != before


@pytest.mark.parametrize("name", ["plain", "packed.gz"])
def test_read_idx(tmp_path, write_idx, name):
    values = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(dataset.read_idx(write_idx(tmp_path / name, values)), values)


THREE_LABELS = b"\0\0\x08\x01\0\0\0\x03abc"
BAD_IDX = {
    "missing": (None, "does not exist"),
    "empty": (b"", "ends inside its header"),
    "cut header": (THREE_LABELS[:6], "ends inside its header"),
    "cut values": (THREE_LABELS[:-1], "truncated.*3 values, but 2"),
    "extra values": (THREE_LABELS + b"d", "damaged.*3 values, but 4"),
    "cut gzip": (gzip.compress(THREE_LABELS)[:-10], "truncated"),
    "bad gzip checksum": (gzip.compress(THREE_LABELS)[:-8] + bytes(8), "damaged"),
    "web page": (b"<!DOCTYPE html>", "not an IDX file"),
    "floats": (b"\0\0\x0d\x01\0\0\0\x01abcd", "not an IDX file of unsigned bytes"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_IDX.values(), ids=BAD_IDX)
def test_a_bad_idx_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "labels.idx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(BadFileError, match=f"labels.idx.*{cause}"):
        dataset.read_idx(path)


@pytest.mark.parametrize(
    ("shape", "labels", "message"),
    [
        ((2,), [0, 1], "x.idx.*not square images"),
        ((2, 4, 5), [0, 1], "x.idx.*not square images"),
        ((0, 4, 4), [], "x.idx.*not square images"),
        ((2, 4, 4), [0, 1, 2], "y.idx.*one label for each of 2"),
        ((2, 4, 4), [0, 10], "y.idx.*label 10"),
    ],
)
def test_images_and_labels_must_fit(tmp_path, write_idx, shape, labels, message):
    paths = write_idx(tmp_path / "x.idx", np.zeros(shape)), write_idx(tmp_path / "y.idx", labels)
    with pytest.raises(BadFileError, match=message):
        dataset.read_labelled(*paths)


def test_enlarge_worked_example():
    # Along each axis, pixels a and b become 3a/4, (3a + b)/4, (a + 3b)/4 and 3b/4.
    # So the last corner is 9/16 of 255, or 143.4, and its neighbour 3/4 of 215.25, or 161.4.
    image = np.array([[[16, 32], [96, 255]]], np.uint8)
    assert dataset.enlarge(image, 4)[0].tolist() == [
        [9, 15, 21, 18],
        [27, 48, 74, 65],
        [57, 106, 168, 149],
        [54, 101, 161, 143],
    ]


@pytest.mark.parametrize("side", [7, 28, 48, 70, 86])
def test_enlarge_agrees_with_pytorch(side):
    images = np.random.default_rng(0).integers(0, 256, (70, 28, 28), np.uint8)
    x = torch.from_numpy(images).double()[None]
    identity = torch.eye(2, 3, dtype=torch.float64)[None]
    grid = torch.nn.functional.affine_grid(identity, [1, 1, side, side], align_corners=False)
    exact = torch.nn.functional.grid_sample(x, grid, padding_mode="zeros", align_corners=False)
    # The nudge keeps a whole value that was rounded down from being truncated to one less.
    np.testing.assert_array_equal(dataset.enlarge(images, side), np.floor(exact[0].numpy() + 1e-8))


def test_enlarge_keeps_a_flat_interior_flat():
    white = np.full((1, 28, 28), 255, np.uint8)
    assert (dataset.enlarge(white, 70)[0, 1:-1, 1:-1] == 255).all()


def test_enlarge_gives_the_same_bytes_on_every_machine():
    enlarged = dataset.enlarge(dataset.load_test_set(100)[0], 70)
    assert hashlib.sha256(enlarged).hexdigest()[:16] == "51c05f0954ea3b92"


@pytest.mark.parametrize(
    ("shape", "dtype", "side"),
    [((4, 4), "uint8", 8), ((1, 4, 4), "f4", 8), ((1, 4, 4), "uint8", 0)],
)
def test_enlarge_refuses_what_it_cannot_do(shape, dtype, side):
    with pytest.raises(UsageError, match="enlarge"):
        dataset.enlarge(np.zeros(shape, dtype), side)
