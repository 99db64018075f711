"""Boxing each answer, with the cells that go on with it, under a word on its marking."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from gpulab.builder.starter import packaged_course
from gpulab.cells.notebook_files import Cell, parse_notebook, read_notebook
from gpulab.coursework.answers import UNANSWERED, answer_number, answer_places, edges, joined
from gpulab.errors import BadFileError
from gpulab.handout import manifest

UNNUMBERED = "**Answer"  # boxed like the others, though no marker will be shown it


def lesson_edges(root: Path) -> frozenset[str]:
    """From the book as it was given out: in the reader's, their prose looks like the lesson's."""
    prose = (cell for cell in _given_cells(root) if not cell.is_code and not answer_number(cell))
    return frozenset(edge for cell in prose for edge in edges(cell))


def _given_cells(root: Path) -> list[Cell]:
    with suppress(BadFileError, OSError):
        handed_out = manifest.parse_manifest((root / manifest.FILE).read_bytes(), manifest.FILE)
        return [cell for each in handed_out.notebooks.values() for one in each for cell in one]
    cells: list[Cell] = []
    with suppress(BadFileError):
        for path in packaged_course().glob("book/[!.]*.ipynb"):
            with suppress(BadFileError):
                cells += read_notebook(path).cells
    return cells


def box_answers(notebook: NotebookNode, lessons: Collection[str]) -> None:
    """A cell that is taken into a box stays, empty, so that warnings count cells truly."""
    plain = parse_notebook("", nbformat.writes(notebook))
    for _, places in answer_places(plain, lessons):
        first, *rest = (notebook.cells[index] for index in places)
        if first.cell_type == "code":
            continue
        answered = bool(joined([plain.cells[index] for index in places]).text)
        mark = "awaiting marking" if answered else "not answered"
        label = f'<p class="gpulab-mark {mark.replace(" ", "-")}">{mark}</p>'
        first.cell_type = "markdown"
        text = "\n\n".join([label, *(cell.source.strip() for cell in [first, *rest])])
        first.source = _boxed(text.replace(UNANSWERED, "") if answered else text)
        for cell in rest:
            cell.source = ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and cell.source.lstrip().startswith(UNNUMBERED):
            cell.source = _boxed(cell.source.strip())


def _boxed(text: str) -> str:
    # Longer than any fence in the answer, so that nothing in it can end the box early.
    fence = ":" * (3 + max(map(len, re.findall(":+", text)), default=0))
    return f"{fence}{{div}} gpulab-answer\n{text}\n{fence}"
