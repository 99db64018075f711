"""Fashion-MNIST: reading its files, and enlarging its images as the course does."""

import gzip
import hashlib
import math
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpulab import project
from gpulab.errors import BadFileError, UsageError

Bytes = NDArray[np.uint8]

CLASSES = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)
TEST_IMAGES = 10_000
TEST_FILES = ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")
TRAINING_FILES = ("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz")

_GZIP_MAGIC = b"\x1f\x8b"
_IDX_BYTES_MAGIC = b"\0\0\x08"
_COPY_AGAIN = "Copy or download it again."
_RESTORE = "Restore it from the repository, or reinstall gpulab."
_IMAGES_AT_ONCE = 64  # the temporaries of enlarge() then stay in the cache


def load_test_set(images: int = TEST_IMAGES) -> tuple[Bytes, Bytes]:
    """The first `images` test images (N, 28, 28) and their labels (N,)."""
    if not isinstance(images, int | np.integer) or not 1 <= images <= TEST_IMAGES:
        raise UsageError(
            f"Cannot take {images!r} images from the test set. "
            f"Ask for a whole number from 1 to {TEST_IMAGES:,}."
        )
    pixels, labels = (_read_verified(name)[:images].copy() for name in TEST_FILES)
    return pixels, labels


def test_set_digest() -> str:
    """Identifies the test set without reading it: loading holds the files to these checksums."""
    return hashlib.sha256("".join(map(_recorded_checksum, TEST_FILES)).encode()).hexdigest()


def read_idx(path: Path | str) -> Bytes:
    """The array in an IDX file of unsigned bytes, gzipped or not."""
    path = Path(path)
    return _parse_idx(path, _read(path, "Check the path and the file's permissions.")).copy()


def read_labelled(images_path: Path, labels_path: Path) -> tuple[Bytes, Bytes]:
    """Square images (N, side, side) and their labels (N,), from a pair of IDX files."""
    images, labels = read_idx(images_path), read_idx(labels_path)
    if images.ndim != 3 or images.shape[1] != images.shape[2] or images.size == 0:
        raise BadFileError(
            f"{images_path} holds an array of shape {images.shape}, not square images. "
            "Use Fashion-MNIST's file of that name."
        )
    if labels.shape != (len(images),):
        raise BadFileError(
            f"{labels_path} holds an array of shape {labels.shape}, not one label for each of "
            f"{len(images):,} images. Use the labels that belong to {images_path.name}."
        )
    if labels.max() >= len(CLASSES):
        raise BadFileError(
            f"{labels_path} holds the label {labels.max()}, but the classes are 0 to "
            f"{len(CLASSES) - 1}. Use Fashion-MNIST's file of that name."
        )
    return images, labels


def enlarge(images: Bytes, side: int) -> Bytes:
    """Resize (N, H, W) to (N, side, side): bilinear, half-pixel centres, zeros outside, truncated.

    The arithmetic is in integers. In floating point, a value that is exactly whole would be
    truncated to itself or to one less depending on the machine's rounding.
    """
    if images.ndim != 3 or images.dtype != np.uint8:
        raise UsageError(
            f"enlarge takes uint8 images of shape (N, H, W), not {images.dtype} {images.shape}."
        )
    if side < 1:
        raise UsageError(f"Cannot enlarge images to a side of {side}. It must be at least 1.")
    whole = 2 * side
    exact = np.min_scalar_type(255 * whole**2)
    above, down = _neighbours(images.shape[1], side)
    left, across = _neighbours(images.shape[2], side)
    down, across = down.astype(exact)[:, None], across.astype(exact)

    enlarged = np.empty((len(images), side, side), np.uint8)
    for start in range(0, len(images), _IMAGES_AT_ONCE):
        chunk = slice(start, start + _IMAGES_AT_ONCE)
        framed = np.pad(images[chunk], ((0, 0), (1, 1), (1, 1))).astype(exact)
        wide = framed.take(left, 2) * (whole - across) + framed.take(left + 1, 2) * across
        tall = wide.take(above, 1) * (whole - down) + wide.take(above + 1, 1) * down
        enlarged[chunk] = tall // whole**2
    return enlarged


def _neighbours(size: int, side: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each output pixel: the input pixel before it, and how far past that pixel it lies.

    Indices count the frame of zeros. Distances are in units of 1 / (2 * side) of a pixel.
    """
    centres = (2 * np.arange(side, dtype=np.int64) + 1) * size + side
    return centres // (2 * side), centres % (2 * side)


def _test_set_folder() -> Path:
    return project.data_folder() / "fashion-mnist"


def _recorded_checksum(name: str) -> str:
    path = _test_set_folder() / "SHA256SUMS"
    for line in _read(path, _RESTORE).decode(errors="replace").splitlines():
        if line.split()[1:] == [name]:
            return line.split()[0]
    raise BadFileError(f"{path} has no checksum for {name}. {_RESTORE}")


def _read_verified(name: str) -> Bytes:
    path = _test_set_folder() / name
    content = _read(path, _RESTORE)
    if hashlib.sha256(content).hexdigest() != _recorded_checksum(name):
        raise BadFileError(
            f"{path} does not match its checksum in SHA256SUMS: it is truncated or has been "
            f"changed. {_RESTORE}"
        )
    return _parse_idx(path, content)


def _read(path: Path, fix: str) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise BadFileError(f"{path} does not exist. {fix}") from None
    except OSError as error:
        raise BadFileError(f"{path} cannot be read: {error.strerror}. {fix}") from None


def _parse_idx(path: Path, content: bytes) -> Bytes:
    """IDX is two zero bytes, a type code, a count of sizes, the big-endian sizes, the values."""
    if content.startswith(_GZIP_MAGIC):
        content = _decompress(path, content)
    if not _IDX_BYTES_MAGIC.startswith(content[:3]):
        raise BadFileError(
            f"{path} is not an IDX file of unsigned bytes: it starts with {content[:8]!r}. "
            f"Use one of Fashion-MNIST's files, such as {TEST_FILES[0]}."
        )
    if len(content) < 4 or len(content) < (header := 4 + 4 * content[3]):
        raise BadFileError(f"{path} is truncated: it ends inside its header. {_COPY_AGAIN}")
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    promised, present = math.prod(shape), len(content) - header
    if present != promised:
        raise BadFileError(
            f"{path} is {'truncated' if present < promised else 'damaged'}: its header promises "
            f"{promised:,} values, but {present:,} follow. {_COPY_AGAIN}"
        )
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)


def _decompress(path: Path, content: bytes) -> bytes:
    try:
        return gzip.decompress(content)
    except EOFError:
        raise BadFileError(
            f"{path} is truncated: its compressed data ends early. {_COPY_AGAIN}"
        ) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise BadFileError(f"{path} is damaged: {error}. {_COPY_AGAIN}") from None
