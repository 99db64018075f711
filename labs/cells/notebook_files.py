"""A saved notebook as its cells' text, whichever editor saved it. Outputs are left behind."""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from gpulab import project
from gpulab.errors import BadFileError
from gpulab.files import read_text

PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # none can hold a script
BASE64 = re.compile(r"[A-Za-z\d+/=]+")


@dataclass(frozen=True)
class Cell:
    is_code: bool
    text: str
    pictures: tuple[tuple[str, str], ...] = ()  # each pasted one's name, and data: address


@dataclass(frozen=True)
class Notebook:
    name: str
    cells: tuple[Cell, ...]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem


def course_notebooks() -> list[Path]:
    root = project.root()
    return sorted((root / "book" if (root / "book").is_dir() else root).glob("[!.]*.ipynb"))


def read_notebook(path: Path) -> Notebook:
    return parse_notebook(path.name, read_text(path))


def parse_notebook(name: str, text: str) -> Notebook:
    try:
        return Notebook(name, tuple(map(_cell, json.loads(text)["cells"])))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise BadFileError(f"{name} is truncated, or is not a notebook.") from None


def _cell(saved: dict[str, Any]) -> Cell:
    text = re.sub(r"\r\n?", "\n", "".join(saved["source"]).removeprefix("\ufeff"))
    pictures = [
        (name, f"data:{kind};base64,{content}")
        for name, formats in (saved.get("attachments") or {}).items()
        for kind in PICTURE_TYPES
        if BASE64.fullmatch(content := "".join("".join(formats.get(kind, "")).split()))
    ]
    # JSON can hold half of a surrogate pair, which no file can.
    text = text.encode(errors="replace").decode()
    return Cell(saved["cell_type"] == "code", text, tuple(pictures))
