"""The files to train on: a folder of the reader's, or one made from the shipped images."""

import hashlib
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from gpulab import project
from gpulab.errors import BadFileError, UnavailableError, UsageError
from gpulab.loading import pictures
from gpulab.machine import cpu
from gpulab.network import dataset

# The folder's name holds the version, so that no gpulab ever opens another version's files.
FORMAT = "gpulab-jpegs-1"
FILE_SIDE, GRAIN = 448, 6
TRAINED_FOR_EACH_HELD = 4
FEWEST = TRAINED_FOR_EACH_HELD + 1
LAYOUT = "It needs a folder for each class, with that class's .jpg or .jpeg files inside."


@dataclass(frozen=True)
class Collection:
    """The first `trained` files are for training, and the rest are held out."""

    folder: str
    names: list[str]
    labels: list[int]
    classes: int
    trained: int
    available: int  # how many could have been trained on
    digest: str
    shipped: bool

    @property
    def paths(self) -> list[Path]:
        return [Path(self.folder, name) for name in self.names]

    @property
    def advice(self) -> str:
        """For a corrupt file."""
        if self.shipped:
            return f"Delete the folder {self.folder}, and gpulab will write it again."
        return "Replace each, or move it out of the folder."


def shipped(images: int) -> Collection:
    """Nothing is written yet."""
    most = _trainable(dataset.TEST_IMAGES)
    if images > most:
        raise UsageError(f"images is {images:,}; with a fifth held out, gpulab has {most:,}.")
    labels = dataset.load_test_set(_with_held_out(images))[1].tolist()
    names = [f"{label}/{number:05}.jpg" for number, label in enumerate(labels)]
    name = f"{FORMAT}-{dataset.test_set_digest()[:12]}-{len(names)}"
    folder = str(project.cache_folder() / "jpegs" / name)
    return Collection(folder, names, labels, len(dataset.CLASSES), images, most, name, True)


def in_folder(folder: Path, images: int) -> Collection:
    """At most `images` to train on, and always the same ones."""
    folder = folder.expanduser().absolute()
    try:
        inside = [path for path in sorted(folder.iterdir()) if path.is_dir()]
        classes = [files for path in inside if (files := _jpegs(path, folder))]
    except OSError as error:
        raise BadFileError(f"Cannot list {error.filename}: {error.strerror}. {LAYOUT}") from None
    found = [(name, label) for label, files in enumerate(classes) for name in files]
    if len(classes) < 2 or len(found) < FEWEST:
        raise BadFileError(
            f"Training takes at least {FEWEST} images of 2 classes, and {folder} has "
            f"{len(found)} of {len(classes)}. {LAYOUT}"
        )
    random.Random(0).shuffle(found)
    most = _trainable(len(found))
    found = found[: _with_held_out(images)] if images < most else found
    names, labels = [name for name, _ in found], [label for _, label in found]
    digest = hashlib.sha256(repr([found, [_stamp(folder / n) for n in names]]).encode()).hexdigest()
    trained = min(images, most)
    return Collection(str(folder), names, labels, len(classes), trained, most, digest, False)


def _jpegs(of_class: Path, folder: Path) -> list[str]:
    paths = (path for path in of_class.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    names = (path.relative_to(folder) for path in paths if not path.is_dir())
    # A Mac leaves ._name.jpg beside each file that it copies.
    return sorted(str(name) for name in names if not any(p.startswith(".") for p in name.parts))


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise BadFileError(f"Cannot read {path}: {error.strerror}. Replace or remove it.") from None
    return status.st_size, status.st_mtime_ns


def _trainable(files: int) -> int:
    return files * TRAINED_FOR_EACH_HELD // FEWEST


def _with_held_out(images: int) -> int:
    return images + max(1, images // TRAINED_FOR_EACH_HELD)


def write_once(collection: Collection) -> None:
    """The folder appears whole or not at all, however many notebooks ask for it at once."""
    folder = Path(collection.folder)
    partial = folder.with_name(f".{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if all(path.exists() for path in collection.paths):
                return
            try:
                _write(partial, collection.names)
                shutil.rmtree(folder, ignore_errors=True)  # it had lost some files
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise UnavailableError(
            f"The JPEG files cannot be written in {folder.parent}: {error.strerror}. Make room, "
            "or name another folder in GPULAB_CACHE."
        ) from None


def _write(folder: Path, names: list[str]) -> None:
    greys = dataset.load_test_set(len(names))[0]
    tints = np.random.default_rng(0).uniform(0.6, 0.95, (len(names), 3))

    def write(number: int) -> None:
        colours = (greys[number, ..., None] * tints[number] + GRAIN).astype(np.uint8)
        path = folder / names[number]
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(pictures.jpeg(colours, (FILE_SIDE, FILE_SIDE), GRAIN))
            file.flush()
            os.fsync(file.fileno())

    with ThreadPoolExecutor(cpu.cores()) as pool:
        list(pool.map(write, range(len(names))))
