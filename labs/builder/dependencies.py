"""What a chapter's outputs rest on besides its own cells, so that a rebuild can leave it be."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from gpulab import project
from gpulab.builder.contents import Book
from gpulab.cells.notebook_files import read_notebook
from gpulab.cells.notebooks import find_cells
from gpulab.errors import BadFileError
from gpulab.machine import cpu
from gpulab.machine.gpu import Device
from gpulab.measure import parcels, session
from gpulab.network import choice
from gpulab.store.record import digest

SETTINGS = ("GPULAB_", "CUDA_VISIBLE_DEVICES", "CC", "CXX", "OMP_")
UNRELATED = ("GPULAB_CHROMIUM", "GPULAB_LOCKS", "GPULAB_CACHE", "GPULAB_CHAPTERS_AT_ONCE")
# What a cell may load from the top of the course folder. Beside the chapters, any file counts.
LOADED = (".py", ".c", ".cu", ".cuh", ".h", ".npz")
PROSE = (".ipynb", ".md", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".zip")


class SavedLabs:
    """A hash of each lab's cells, as the notebooks were when this was made."""

    def __init__(self, book: Book) -> None:
        self._notebooks = []
        for folder in {page.source.parent for page in book.chapters}:
            for path in sorted(folder.glob("[!.]*.ipynb")):
                with suppress(BadFileError):
                    self._notebooks.append(read_notebook(path))

    def digests(self, labs: Iterable[str]) -> dict[str, str]:
        return {lab: self._digest(lab) for lab in sorted(labs)}

    def _digest(self, lab: str) -> str:
        try:
            cells = find_cells(lab, self._notebooks)
        except BadFileError as error:
            return digest(str(error))
        return digest(cells and cells.texts)


def surroundings(book: Book, gpu: Device | None) -> dict[str, str]:
    """A hash of each thing that every chapter rests on, under the words that name it."""
    packages = sorted(f"{d.name} {d.version}" for d in metadata.distributions())
    chosen = {n: v for n, v in os.environ.items() if n.startswith(SETTINGS) and n not in UNRELATED}
    weights = choice.weights_file()
    data = (p for p in project.data_folder().rglob("*.*") if "__pycache__" not in p.parts)
    parts = {
        "gpulab": [parcels.fingerprint(), _stamps(data)],
        "the installed packages": [sys.version, packages],
        "the machine": [asdict(cpu.processor()), gpu and asdict(gpu)],
        "a setting": chosen,
        "the course's network": [asdict(choice.network()), _contents([weights] if weights else [])],
        "a file beside the chapters": _contents(_own_files(book)),
        # With a GPU they are not read, and every build adds to them.
        "the stored GPU measurements": None if gpu else _stamps(_gpu_measurements()),
    }
    return {name: digest(part) for name, part in parts.items()}


def _own_files(book: Book) -> Iterator[Path]:
    yield from (path for path in book.root.glob("[!.]*") if path.suffix in LOADED)
    for folder in {page.source.parent for page in book.chapters} - {book.root}:
        yield from (path for path in folder.glob("[!.]*") if path.suffix.lower() not in PROSE)
        yield from (path for path in folder.glob("[!.]*/**/*") if path.suffix in LOADED)


def _gpu_measurements() -> Iterator[Path]:
    own, _ = session.stores()
    for device in own.devices():
        yield from own.path(device, "", "").parent.glob("[!.]*")


def _contents(paths: Iterable[Path]) -> list[tuple[str, str]]:
    hashes = []
    for path in sorted(paths):
        with suppress(OSError), path.open("rb") as file:
            hashes.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return hashes


def _stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    stamps = []
    for path in sorted(paths):
        with suppress(OSError):
            stamps.append((path.name, path.stat().st_size, path.stat().st_mtime_ns))
    return stamps
