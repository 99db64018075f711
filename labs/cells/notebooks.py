"""A lab's solution, from its cells in saved notebooks."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpulab import units
from gpulab.cells.gathering import as_python, gather
from gpulab.cells.notebook_files import Notebook, read_notebook
from gpulab.cells.solution import Solution, execute
from gpulab.cells.syntax import module_cell
from gpulab.errors import BadFileError, GpulabError

NOT_SAVED = "No saved notebook has it: keep the first line of each lab cell, and save."


@dataclass(frozen=True)
class LabCells:
    lab: str
    notebook: str
    texts: tuple[str, ...]


def find_cells(lab: str, notebooks: Iterable[Notebook]) -> LabCells | None:
    """Nothing is run. If it is unclear which cells are meant, BadFileError says why."""
    found: dict[frozenset[str], LabCells] = {}
    for notebook in notebooks:
        if texts := gather(lab, notebook):
            found.setdefault(frozenset(texts), LabCells(lab, notebook.name, texts))
    if len(found) > 1:
        names = units.listing([cells.notebook for cells in found.values()])
        raise BadFileError(f"{names} have different versions of it. Move the copy elsewhere.")
    return next(iter(found.values()), None)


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
    for number, text in enumerate(python, start=1):
        execute(as_python(text) + "\n", f"{name}, Python cell {number} of lab {lab}", namespace)
    if not callable(namespace.get("forward")):
        raise BadFileError(f"In {name}, no cell that begins '# lab: {lab}' defines forward.")
    return Solution(namespace["forward"], lab)


def saved_solution(lab: str, paths: Iterable[Path]) -> Solution:
    """The lab as it was last saved. If it cannot be had, the solution says why."""
    notebooks, unreadable = [], []
    for path in paths:
        try:
            notebooks.append(read_notebook(path))
        except BadFileError as error:
            unreadable.append(str(error))
    try:
        if cells := find_cells(lab, notebooks):
            return load(cells)
        raise BadFileError(" ".join([NOT_SAVED, *unreadable]))
    except GpulabError as error:
        return Solution(lab=lab, missing=f"Your solution to lab {lab} is missing. {error}")
