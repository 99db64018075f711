"""Laying out what Sphinx reads."""

import json
import re
import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

from gpulab.builder.answer_boxes import box_answers, lesson_edges
from gpulab.builder.contents import Book, Page
from gpulab.builder.freshness import Banner, prepare
from gpulab.builder.notebooks import code_cells
from gpulab.builder.scorecard.standing import standing_of
from gpulab.builder.scorecard.view import Scorecard

BANNERS_FILE = "banners.json"
SCORECARD_CELL = re.compile(r"^lesson\.scorecard\(\)\s*\Z", re.MULTILINE)
# Tags that would hide the very error that a banner points to.
HIDING_TAGS = {"remove-cell", "remove-output", "hide-cell", "hide-output"}


def stage(book: Book, folder: Path) -> dict[Page, Banner]:
    """Write a copy of `book` into `folder`, and return the banners that its pages will carry."""
    _copy_surroundings(book, folder)
    pages, lessons = prepare(book), lesson_edges(book.root)
    for page, prepared in pages.items():
        notebook = prepared.notebook
        for cell in code_cells(notebook):
            if SCORECARD_CELL.search(cell.source):
                _refresh(cell, Scorecard(standing_of(book, pages), page.path.parent, ".html"))
        for cell in notebook.cells:
            _dress(cell)
        box_answers(notebook, lessons)
        (folder / page.path).parent.mkdir(parents=True, exist_ok=True)
        (folder / page.path).write_text(nbformat.writes(notebook), encoding="utf-8")
    banners = {page: prepared.banner for page, prepared in pages.items() if prepared.banner}
    by_document = {page.path.with_suffix("").as_posix(): b.to_html() for page, b in banners.items()}
    (folder / BANNERS_FILE).write_text(json.dumps(by_document), encoding="utf-8")
    return banners


def _copy_surroundings(book: Book, folder: Path) -> None:
    """The settings, and whatever lies beside the pages, such as a picture in an answer."""
    unwanted = shutil.ignore_patterns(".*", "_build", "__pycache__", "*.ipynb")
    folder.mkdir(parents=True)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(book.root / name, folder / name)
    for parent in {page.path.parent for page in book.pages}:
        if (book.root / parent).is_dir():
            shutil.copytree(
                book.root / parent,
                folder / parent,
                ignore=unwanted,
                copy_function=shutil.copyfile,
                ignore_dangling_symlinks=True,
                dirs_exist_ok=True,
            )


def _refresh(cell: NotebookNode, scorecard: Scorecard) -> None:
    """The front page runs before the chapters, and answers are written with nothing run."""
    errors = [output for output in cell.outputs if output.output_type == "error"]
    cell.outputs = [*errors, v4.new_output("display_data", {"text/html": scorecard._repr_html_()})]


def _dress(cell: NotebookNode) -> None:
    if cell.cell_type == "markdown":
        _inline_attachments(cell)
    elif any(output.output_type == "error" for output in cell.get("outputs", ())):
        cell.metadata.tags = [t for t in cell.metadata.get("tags", ()) if t not in HIDING_TAGS]


def _inline_attachments(cell: NotebookNode) -> None:
    """JupyterLab keeps a pasted picture inside the cell, where Sphinx does not look."""
    for name, formats in cell.pop("attachments", {}).items():
        for media_type, encoded in formats.items():
            address = f"data:{media_type};base64,{''.join(encoded.split())}"
            cell.source = cell.source.replace(f"(attachment:{name})", f"({address})")
