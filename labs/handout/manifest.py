"""`handout.json`: all that a folder has been handed, by which an update knows the student's work.

Cells are known by their text, since Colab strips ids and metadata.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from gpulab.cells.notebook_files import Cell, parse_notebook
from gpulab.errors import BadFileError
from gpulab.files import decode

FILE, FORMAT, VERSION = "handout.json", "gpulab-handout", 1
PACKAGE_FOLDERS = ("labs", "kernels", "data")
BACKUPS = "backups"
NEVER_HANDED_OUT = (FILE, BACKUPS, "measurements", "_build", ".venv", ".git")

Edition = tuple[Cell, ...]  # of a notebook


@dataclass(frozen=True)
class Handout:
    milestones: tuple[str, ...]
    files: dict[str, bytes]  # by path
    notes: tuple[str, ...] = ()  # for the instructor


@dataclass(frozen=True)
class Manifest:
    """Each path has every version that it was handed out in, the latest last."""

    milestones: tuple[str, ...] = ()
    current: tuple[str, ...] = ()  # the paths in the latest handout
    files: dict[str, list[str]] = field(default_factory=dict)  # digests
    notebooks: dict[str, list[Edition]] = field(default_factory=dict)

    def after(self, handout: Handout) -> "Manifest":
        files, notebooks = dict(self.files), dict(self.notebooks)
        for path, content in handout.files.items():
            if is_notebook(path):
                cells = edition(path, content)
                notebooks[path] = [*(e for e in notebooks.get(path, ()) if e != cells), cells]
            else:
                latest = digest(content)
                files[path] = [*(d for d in files.get(path, ()) if d != latest), latest]
        return Manifest(handout.milestones, tuple(sorted(handout.files)), files, notebooks)

    def knows(self, path: str, content: bytes) -> bool:
        """Whether the file is as it was once handed out, a notebook's outputs aside."""
        if not is_notebook(path):
            return digest(content) in self.files.get(path, ())
        try:
            return edition(path, content) in self.notebooks.get(path, ())
        except BadFileError:
            return False

    def dumps(self) -> str:
        notebooks = {
            path: [[{"code": c.is_code, "text": c.text} for c in cells] for cells in editions]
            for path, editions in self.notebooks.items()
        }
        body = {"format": FORMAT, "version": VERSION} | vars(self) | {"notebooks": notebooks}
        return json.dumps(body, indent=1) + "\n"


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def is_in_package(path: str) -> bool:
    return path.partition("/")[0] in PACKAGE_FOLDERS


def digest(content: bytes) -> str:
    """The same after Git on Windows has changed the line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def edition(path: str, content: bytes) -> Edition:
    cells = parse_notebook(path, decode(content, path)).cells
    return tuple(Cell(cell.is_code, cell.text.strip()) for cell in cells if cell.text.strip())


def parse_manifest(raw: bytes, name: str) -> Manifest:
    try:
        body = json.loads(decode(raw, name))
        if body["format"] != FORMAT:
            raise ValueError
        if body["version"] != VERSION:
            raise BadFileError(
                f"{name} has format version {body['version']!r}, and this gpulab reads {VERSION}. "
                "Use the gpulab of the newer handout."
            )
        notebooks = {
            path: [tuple(Cell(c["code"], c["text"].strip()) for c in cells) for cells in editions]
            for path, editions in body["notebooks"].items()
        }
        files = {path: list(digests) for path, digests in body["files"].items()}
        milestones, current = tuple(map(str, body["milestones"])), tuple(body["current"])
        paths = [PurePosixPath(path) for path in (*current, *files, *notebooks)]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise BadFileError(
            f"{name} is truncated, or is not a handout's manifest. "
            "Copy it again from the handout that this folder came from."
        ) from None
    for path in paths:
        top = path.parts[0].casefold() if path.parts else ".."
        if path.is_absolute() or ".." in (top, *path.parts) or top in NEVER_HANDED_OUT:
            raise BadFileError(f"{name} lists {path}, which no handout has. Fetch it again.")
    return Manifest(milestones, current, files, notebooks)
