"""Choosing a submission's files, within the grader's limits. Notebooks come first."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpulab import units
from gpulab.cells.notebook_files import read_notebook
from gpulab.errors import BadFileError
from gpulab.files import decode
from gpulab.grading import archives
from gpulab.grading.file_kinds import ENVIRONMENTS, kind_of, shown

MOST_FILES = 10_000  # so that the manifest, too, stays under its limit
FOR_EACH_FILE = 2_048  # bytes: its name twice in the zip, and its line in the manifest
LEFT_OUT = "to stay under the grader's limits"


class Contents:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}  # by path in the archive
        self.warnings: list[str] = []
        self._room = archives.LARGEST_ARCHIVE * 99 // 100  # packing can add a little

    def add_notebooks(self, paths: list[Path]) -> None:
        saved = {}
        for path in paths:
            try:
                if path.is_symlink():  # its content is stored, provided that it is a notebook
                    read_notebook(path)
                saved[f"book/{_safe(path.name)}"] = path.read_bytes()
            except (OSError, BadFileError) as error:
                self.warnings.append(f"{shown(path.name)} is left out. {error}")
        limit = archives.LARGEST_NOTEBOOK
        if sum(min(len(raw), limit) for raw in saved.values()) > archives.LARGEST_NOTEBOOKS:
            limit = archives.LARGEST_NOTEBOOKS // len(saved)
        for name, raw in saved.items():
            if (slim := self._slimmed(name, raw, limit)) is not None:
                self.add(name, slim)

    def _slimmed(self, name: str, raw: bytes, limit: int) -> bytes | None:
        def fits(raw: bytes) -> bool:
            return len(raw) <= limit and raw.count(b"{") + raw.count(b"[") <= archives.MOST_BRACKETS

        if fits(raw):
            return raw
        with suppress(BadFileError, ValueError, LookupError, TypeError, RecursionError):
            notebook = json.loads(decode(raw, name))
            for key, empty, what in (
                ("outputs", [], "saved outputs"),
                ("attachments", {}, "saved outputs and pasted pictures"),
            ):
                notebook["metadata"] = {}  # widgets keep their outputs there
                for cell in (cell for cell in notebook["cells"] if key in cell):
                    cell[key] = empty
                if fits(slim := json.dumps(notebook, indent=1).encode()):
                    self.warnings.append(f"{name} goes in without its {what}, {LEFT_OUT}.")
                    return slim
        self.warnings.append(
            f"{name} is left out, and nothing in it will be marked: it is over "
            f"{units.size(limit)} even without outputs. Make it smaller, and submit again."
        )
        return None

    def add(self, name: str, content: bytes) -> None:
        if self._has_room([len(content)]):
            self.files[name] = content
            self._room -= len(content) + FOR_EACH_FILE
        else:
            self.warnings.append(f"{name} ({units.size(len(content))}) is left out, {LEFT_OUT}.")

    def add_files(self, prefix: str, files: dict[str, Path], *, together: bool = False) -> None:
        """The smallest first, while there is room; or `together`, all of them or none."""
        sizes = {name: _size(path) for name, path in files.items()}
        left_out, can_start = [], not together or self._has_room(list(sizes.values()))
        for name in sorted(sizes, key=sizes.__getitem__):
            if not (can_start and self._has_room([sizes[name]])):
                left_out.append(name)
                continue
            try:
                self.add(f"{prefix}/{name}", files[name].read_bytes())
            except OSError as error:
                self.warnings.append(f"{prefix}/{name} is left out: {error.strerror}.")
        if left_out:
            amount = units.size(sum(sizes[name] for name in left_out))
            self.warnings.append(
                f"{units.count(len(left_out), 'file')} of {prefix}/ ({amount}; the largest is "
                f"{left_out[-1]}) had to be left out, {LEFT_OUT}."
            )

    def _has_room(self, sizes: list[int]) -> bool:
        needed = sum(sizes) + FOR_EACH_FILE * len(sizes)
        return needed <= self._room and len(self.files) + len(sizes) <= MOST_FILES

    def list_folder(self, folder: Path) -> dict[str, Path]:
        """Its ordinary files, by path from it: no notebooks, archives or environments."""
        found = {}
        for path in _walk(folder):
            name = "/".join(map(_safe, path.relative_to(folder).parts))
            if path.parent == folder and path.suffix == ".ipynb":
                continue
            if path.is_symlink():
                self.warnings.append(f"{folder.name}/{name} is a link, and is left out.")
            elif path.is_file() and name.count("/") < archives.DEEPEST - 2:
                kind = kind_of(path.name, bytes)
                if kind == "notebook":
                    self.warnings.append(
                        f"{folder.name}/{name} is left out: only the .ipynb files directly in "
                        "book/ are marked."
                    )
                elif kind is None:
                    found[name] = path
        return found


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(name for name in folders if _is_wanted(here / name))
        yield from (here / name for name in folders if (here / name).is_symlink())
        yield from (here / name for name in sorted(files) if not name.startswith("."))


def _is_wanted(folder: Path) -> bool:
    if folder.name.startswith((".", "__")) or folder.name in (*ENVIRONMENTS, "_build"):
        return False
    return not os.path.lexists(folder / "pyvenv.cfg")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # reading it will say why
        return 0


def _safe(name: str) -> str:
    return shown(name).replace("\\", "_")
