"""A chapter as students get it: with starter code, empty answers and no outputs."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection

import nbformat
from nbformat import NotebookNode, v4

from gpulab.builder.contents import Page
from gpulab.builder.notebooks import new_notebook, read_source
from gpulab.cells.notebook_files import Cell, Notebook
from gpulab.cells.starters import file_of, starter_text
from gpulab.coursework import answers, team
from gpulab.errors import BadFileError
from gpulab.handout.links import without_links

PROSE_MARKER = re.compile(r"<!--[\s-]*(BEGIN|END)[\s_-]*SOLUTION\b[^>]*>", re.IGNORECASE)
HEADING = re.compile(r"^# +(?:gpulab\b:? *)?(.*)", re.MULTILINE)
MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>#|{}]")


def student_cells(page: Page, absent: Collection[str]) -> list[NotebookNode]:
    cells: list[NotebookNode] = read_source(page.source).cells
    path = page.path.as_posix()
    for number, cell in enumerate(cells, start=1):
        where = f"{path}, cell {number}"
        if cell.cell_type == "code":
            cell.source = starter_text(cell.source, file_of(cell.source), where)
            if "remove-input" in cell.metadata.get("tags", ()):
                cell.metadata.jupyter = {"source_hidden": True}
            continue
        cell.source = student_prose(cell.source, path, absent, where)
        pictures = cell.pop("attachments", {})
        if used := {n: p for n, p in pictures.items() if f"attachment:{n}" in cell.source}:
            cell.attachments = used
    return cells


def student_prose(text: str, path: str, absent: Collection[str], where: str) -> str:
    parts = PROSE_MARKER.split(text)
    if [word.upper() for word in parts[1::2]] != ["BEGIN", "END"] * (len(parts) // 4):
        raise BadFileError(
            f"{where}: each BEGIN SOLUTION needs one END SOLUTION after it, in the same cell."
        )
    if number := answers.answer_number(Cell(False, text)):
        return f"**Answer {number}.**\n\n{answers.UNANSWERED}"
    if team.is_team_cell(Cell(False, text)):
        return _blank_team(text)
    text = answers.UNANSWERED.join(parts[::4])
    return without_links(starter_text(text, None, where), path, absent)


def _blank_team(text: str) -> str:
    named = team.team_in([Notebook("", (Cell(False, text),))])
    return text if named == team.Team() else team.BLANK


def titled(text: str, title: str) -> str:
    """The front page's text, with the course's title at the start of its first heading."""
    escaped = MARKDOWN_SIGNS.sub(r"\\\g<0>", title)

    def heading(found: re.Match[str]) -> str:
        return found[0] if title in found[0] else f"# {escaped}: {found[1]}".removesuffix(": ")

    return HEADING.sub(heading, text, count=1)


def saved(cells: list[NotebookNode], metadata: NotebookNode | None = None) -> bytes:
    """A notebook's file. Ids come from the text, so that equal handouts have equal bytes."""
    seen: Counter[str] = Counter()
    for cell in cells:
        name = hashlib.sha256(cell.source.encode(errors="replace")).hexdigest()[:8]
        seen[name] += 1
        cell.id = f"{name}-{seen[name]}"
    notebook = new_notebook([])
    notebook.cells = cells
    notebook.metadata.update(metadata or {})
    text: str = v4.writes(nbformat.from_dict(notebook))
    return f"{text}\n".encode(errors="replace")
