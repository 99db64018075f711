"""Starter code: what a handout has in place of each solution, and whether it is still there."""

import ast
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from gpulab import project
from gpulab.cells.python_text import parse
from gpulab.cells.regions import MARKER, filled, regions
from gpulab.cells.solution import references
from gpulab.cells.sync import reference_cells, reference_files
from gpulab.cells.syntax import MAGIC, lab_of, module_name
from gpulab.errors import BadFileError, UsageError
from gpulab.files import read_text, read_toml

FILE, FORMAT, VERSION = "starters.toml", "gpulab-starters", 1
# A handout's copy adds this table: by lab, the `essence` of the cells as they were handed out.
HANDED_OUT = "handed_out"
C_TOKEN = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:\\.|[^"\\\n])*"?|\w+|\S)', re.DOTALL)
LAB_OPTION = re.compile(r"--lab[= ]\s*\S+")


@cache
def _table() -> dict[str, Any]:
    path = project.kernels_folder() / FILE
    table = read_toml(path)
    if (found := (table.get("format"), table.get("version"))) != (FORMAT, VERSION):
        raise BadFileError(
            f"{path} has format {found[0]}, version {found[1]}, and this gpulab reads {FORMAT}, "
            f"version {VERSION}. Install gpulab again."
        )
    return table


def in_handout() -> bool:
    """Whether this is a handout's package, whose kernels/ holds starters and no solutions."""
    return HANDED_OUT in _table()


def is_to_come(lab: str) -> bool:
    """Whether this is a handout that does not have the lab's chapter yet."""
    return in_handout() and is_exercise(lab) and lab not in _table()[HANDED_OUT]


def refuse_in_handout(what_it_does: str) -> None:
    if in_handout():
        raise UsageError(f"{what_it_does}, and a handout has none. Nothing was changed.")


def starter_text(text: str, file: Path | None, where: str) -> str:
    """`text`, which is a version of that file of kernels/, with starter code in its regions."""
    found = regions(text, where)
    entries = _table()["regions"].get(file.name, []) if file else []
    if file and len(entries) != len(found):  # a region was added or removed: go by their code
        known = [region.body for region in regions(read_text(file), str(file))]
        by_body = dict(zip(known, entries, strict=False))
        entries = [by_body.get(region.body) for region in found]
    return filled(text, found, entries or [None] * len(found))


def file_of(cell: str) -> Path | None:
    """The file of kernels/ that a lab cell is a version of."""
    lab = lab_of(cell)
    return reference_files(lab).get(module_name(cell)) if lab and lab in references() else None


def starter_cells(lab: str) -> dict[str | None, str]:
    """The text of a lab's cells in a handout: by module name, and the launcher under None."""
    return {
        name: starter_text(text, file_of(text), f"Lab {lab}")
        for name, text in reference_cells(lab).items()
    }


def is_exercise(lab: str) -> bool:
    """Whether the reader writes some of it. The rest are ready-made instruments."""
    return lab in references() and any(map(MARKER.search, reference_cells(lab).values()))


def is_untouched(lab: str, texts: Iterable[str]) -> bool:
    """Whether the cells are the starter's, comments and spacing aside. Nothing is run."""
    return essence(texts) in _starters(lab)


def is_starter_cell(lab: str, text: str) -> bool:
    """The same for one of the lab's cells."""
    parts = essence([text])
    return bool(parts) and any(parts <= starter for starter in _starters(lab))


@cache
def _starters(lab: str) -> list[frozenset[str]]:
    ours = [essence(starter_cells(lab).values())] if is_exercise(lab) else []
    theirs = _table().get(HANDED_OUT, {}).get(lab)
    return ours + ([frozenset(theirs)] if theirs else [])


def essence(texts: Iterable[str]) -> frozenset[str]:
    """A hash of each source and each Python statement, so that cells may be split and moved."""
    parts = (part for text in texts for part in _parts(text.replace("\r\n", "\n")))
    return frozenset(hashlib.sha256(part.encode(errors="replace")).hexdigest() for part in parts)


def _parts(text: str) -> list[str]:
    if MAGIC.match(text):
        return [" ".join(filter(None, C_TOKEN.findall(LAB_OPTION.sub("", text, count=1))))]
    tree = parse(text)
    try:
        return [ast.unparse(statement) for statement in tree.body] if tree else [text]
    except RecursionError:
        return [text]
