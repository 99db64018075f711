"""Boxing each answer, with the cells that go on with it, under a word on its marking."""

import re
from collections.abc import Collection
from contextlib import suppress

import nbformat
from nbformat import NotebookNode

from gpulab.builder.starter import packaged_course
from gpulab.cells.notebook_files import Notebook, parse_notebook, read_notebook
from gpulab.coursework.answers import answer_cells, answer_number, answers_in, edges
from gpulab.errors import BadFileError

UNNUMBERED = "**Answer"  # boxed like the others, though no marker will be shown it


def lesson_edges() -> frozenset[str]:
    """From the package's copy of the book: in the reader's, their prose looks like the lesson's."""
    found: set[str] = set()
    with suppress(BadFileError):
        for path in packaged_course().glob("book/[!.]*.ipynb"):
            with suppress(BadFileError):
                prose = (cell for cell in read_notebook(path).cells if not cell.is_code)
                found.update(*(edges(cell) for cell in prose if not answer_number(cell)))
    return frozenset(found)


def box_answers(notebook: NotebookNode, lessons: Collection[str]) -> None:
    """A cell that is taken into a box stays, empty, so that warnings count cells truly."""
    plain = parse_notebook("", nbformat.writes(notebook))
    starts = [index for index, cell in enumerate(plain.cells) if answer_number(cell)]
    for start, (_, cells) in zip(starts, answer_cells(plain, lessons), strict=True):
        first, *rest = notebook.cells[start : start + len(cells)]
        if first.cell_type == "code":
            continue
        answered = bool(answers_in([Notebook("", tuple(cells))], lessons))
        mark = "awaiting marking" if answered else "not answered"
        label = f'<p class="gpulab-mark {mark.replace(" ", "-")}">{mark}</p>'
        first.cell_type = "markdown"
        first.source = _boxed("\n\n".join([label, *(c.source.strip() for c in [first, *rest])]))
        for cell in rest:
            cell.source = ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and cell.source.lstrip().startswith(UNNUMBERED):
            cell.source = _boxed(cell.source.strip())


def _boxed(text: str) -> str:
    # Longer than any fence in the answer, so that nothing in it can end the box early.
    fence = ":" * (3 + max(map(len, re.findall(":+", text)), default=0))
    return f"{fence}{{div}} gpulab-answer\n{text}\n{fence}"
