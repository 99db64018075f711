"""Bringing one of a student's notebooks up to date: the lesson is new, and their work stays."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import nbformat
from nbformat import NotebookNode

from gpulab.builder.notebooks import NEW_CELL
from gpulab.cells.notebook_files import Cell
from gpulab.errors import BadFileError
from gpulab.files import decode
from gpulab.handout import chapters
from gpulab.handout.aligning import align, new_numbers, question_number, renumbered, role
from gpulab.handout.manifest import Edition, edition

QUOTED = 40  # characters, by which a note names a cell


@dataclass
class Merge:
    content: bytes
    notes: list[str] = field(default_factory=list)


def merge(path: str, present: bytes, new: bytes, editions: Sequence[Edition]) -> Merge:
    """`editions` are those that were handed out before. `present` is returned if it is current."""
    notebook, fresh = _read(path, present), _read(path, new).cells
    as_saved = [_plain(cell) for cell in notebook.cells]
    latest = [_plain(cell) for cell in fresh]
    # Usually the last, but an editor that was left open may have saved an older one over it.
    nearest = min(editions[::-1] or [edition(path, new)], key=lambda e: len({*e} ^ {*as_saved}))

    numbers = new_numbers(nearest, latest)
    base = [c if c.is_code else Cell(False, renumbered(c.text, numbers)) for c in nearest]
    for cell in notebook.cells:
        if cell.cell_type != "code":
            cell.source = renumbered(cell.source, numbers)

    cells, notes = _merged(notebook.cells, base, fresh)
    if [_plain(cell) for cell in cells] == as_saved:
        return Merge(present)
    moves = [f"Answer {old} is now answer {number}." for old, number in numbers.items()]
    return Merge(chapters.saved(cells, notebook.metadata), [*moves, *notes])


def _merged(
    saved: list[NotebookNode], base: list[Cell], fresh: list[NotebookNode]
) -> tuple[list[NotebookNode], list[str]]:
    mine, latest = [_plain(cell) for cell in saved], [_plain(cell) for cell in fresh]
    origins, successors = align(mine, base), align(base, latest)
    # Each new cell, and then those of the student's that follow it. The first holds only theirs.
    slots: list[list[NotebookNode]] = [[], *([cell] for cell in fresh)]
    slot, notes = slots[0], []
    for index, (cell, own) in enumerate(zip(saved, mine, strict=True)):
        origin = origins.get(index)
        if origin is None or origin not in successors:
            if own not in base or own in latest:  # else it is a withdrawn cell, or a stale copy
                slot.append(cell)
            continue
        old, new = base[origin], latest[successors[origin]]
        slot = slots[successors[origin] + 1]
        if old == new or own == new or (own != old and role(own)):
            cell.metadata = nbformat.from_dict(slot[0].metadata | cell.metadata)
            slot[0] = _with_pictures(cell, slot[0]) if own == new else cell
        if old != new and own != new:
            notes += _what_became_of(own, old)
    return [cell for slot in slots for cell in slot], notes


def _what_became_of(own: Cell, old: Cell) -> list[str]:
    """What to say of a cell that the new handout changes."""
    if own == old:
        number = question_number(own)
        return [f"Question {number} was reworded: read it again."] if number else []
    if role(own) and own.is_code:
        return [f"Your cell of {role(own)} is kept, but its starter changed: see kernels/."]
    start = " ".join(own.text.split())[:QUOTED]
    return [] if role(own) else [f'The cell "{start}", which you had edited, was corrected.']


def _with_pictures(cell: NotebookNode, fresh: NotebookNode) -> NotebookNode:
    if "attachments" in fresh:
        cell.attachments = fresh.attachments
    return cell


def _plain(cell: NotebookNode) -> Cell:
    return Cell(cell.cell_type == "code", cell.source.strip())


def _read(path: str, content: bytes) -> NotebookNode:
    """As a valid notebook, whatever its editor left out."""
    try:
        saved = json.loads(decode(content, path))
        cells = [_valid(cell) for cell in saved["cells"]]
        return NotebookNode(cells=cells, metadata=NotebookNode(saved.get("metadata", {})))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise BadFileError(f"{path} is truncated, or is not a notebook.") from None


def _valid(saved: NotebookNode) -> NotebookNode:
    text = "".join(saved["source"]).removeprefix("\ufeff").replace("\r\n", "\n")
    cell = NEW_CELL[saved["cell_type"]](text)
    extras = ("outputs", "execution_count") if cell.cell_type == "code" else ("attachments",)
    cell.update({key: saved[key] for key in ("metadata", *extras) if saved.get(key)})
    return cell
