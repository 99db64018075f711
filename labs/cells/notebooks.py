"""A lab's solution, from its cells in saved notebooks."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpulab import journal, units
from gpulab.cells.gathering import gather
from gpulab.cells.measuring_lines import without_measuring
from gpulab.cells.notebook_files import Notebook, read_notebook
from gpulab.cells.solution import Solution, execute
from gpulab.cells.starters import is_starter_cell, is_to_come, is_untouched
from gpulab.cells.syntax import module_cell
from gpulab.errors import BadFileError, GpulabError

NOT_SAVED = "No saved notebook has it: keep the first line of each lab cell, and save."
NOT_DONE = "Not done yet: the saved lab cells still hold the starter code."
TO_COME = "Not handed out yet: a later milestone brings the chapter."


@dataclass(frozen=True)
class LabCells:
    lab: str
    notebook: str
    texts: tuple[str, ...]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "LabCells":
        return cls(data["lab"], data["notebook"], tuple(data["texts"]))


def find_cells(lab: str, notebooks: Iterable[Notebook]) -> LabCells | None:
    """Nothing is run. If it is unclear which cells are meant, BadFileError says why."""
    found: dict[frozenset[str], LabCells] = {}
    for notebook in notebooks:
        if texts := gather(lab, notebook):
            edited = frozenset(text for text in texts if not is_starter_cell(lab, text))
            found.setdefault(edited, LabCells(lab, notebook.name, texts))
    # A copy that has starter code where another has an edit is only behind it.
    latest = [cells for edited, cells in found.items() if not any(edited < e for e in found)]
    if len(latest) > 1:
        names = units.listing([cells.notebook for cells in latest])
        raise BadFileError(f"{names} have different versions of it. Move the copy elsewhere.")
    return next(iter(latest), None)


def load(cells: LabCells) -> Solution:
    """Runs the cells' Python."""
    lab, name = cells.lab, cells.notebook
    namespace: dict[str, Any] = {}
    python = []
    for text in cells.texts:
        if cell := module_cell(text):
            namespace[cell.name] = cell.module
        else:
            python.append(text)
    for number, text in enumerate(without_measuring(python), start=1):
        execute(text + "\n", f"{name}, Python cell {number} of lab {lab}", namespace)
    if not callable(namespace.get("forward")):
        raise BadFileError(f"In {name}, no cell that begins '# lab: {lab}' defines forward.")
    return Solution(namespace["forward"], lab)


def saved_solution(lab: str, paths: Iterable[Path]) -> Solution:
    """The lab as it was last saved. If it cannot be had, the solution says why."""
    journal.note({"uses": lab})
    notebooks, unreadable = [], []
    for path in paths:
        try:
            notebooks.append(read_notebook(path))
        except BadFileError as error:
            unreadable.append(str(error))
    try:
        cells = find_cells(lab, notebooks)
        if cells is None and is_to_come(lab):
            return Solution(lab=lab, missing=TO_COME, not_done=True)
        if cells is None:
            raise BadFileError(" ".join([NOT_SAVED, *unreadable]))
        if is_untouched(lab, cells.texts):
            return Solution(lab=lab, missing=" ".join([NOT_DONE, *unreadable]), not_done=True)
        return load(cells)
    except GpulabError as error:
        return Solution(lab=lab, missing=f"Your solution to lab {lab} is missing. {error}")
