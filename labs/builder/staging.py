"""Laying out what Sphinx reads: today's prose, with outputs only where they fit today's code."""

import html
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

from gpulab.builder import executed
from gpulab.builder.contents import Book, Page
from gpulab.builder.execution import errors_in
from gpulab.builder.notebooks import code_cells, fingerprint, new_notebook, read_source
from gpulab.errors import BadFileError

BANNERS_FILE = "banners.json"
ANSWER_OPENING = "**Answer"
# Tags that would hide the very error that a banner points to.
HIDING_TAGS = {"remove-cell", "remove-output", "hide-cell", "hide-output"}


@dataclass(frozen=True)
class Banner:
    """What the top of a page says about its outputs."""

    heading: str
    lines: list[str]
    failed: bool = False

    def to_html(self) -> str:
        kind = "error" if self.failed else "warning"
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in self.lines)
        return (
            f'<div class="admonition {kind} gpulab-banner">'
            f'<p class="admonition-title">{html.escape(self.heading)}</p>{lines}</div>'
        )


def stage(book: Book, folder: Path) -> dict[Page, Banner]:
    """Write a copy of `book` into `folder`, and return the banners that its pages will carry."""
    _copy_surroundings(book, folder)
    code = executed.code_of_chapters(book)
    banners = {}
    for page in book.chapters:
        notebook, banner = _prepare(book, page, code)
        for cell in notebook.cells:
            _dress(cell)
        (folder / page.path).parent.mkdir(parents=True, exist_ok=True)
        (folder / page.path).write_text(nbformat.writes(notebook), encoding="utf-8")
        if banner:
            banners[page] = banner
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


def _prepare(book: Book, page: Page, code: dict[str, str]) -> tuple[NotebookNode, Banner | None]:
    notebook = new_notebook([v4.new_markdown_cell(f"# {page.name}")])
    try:
        notebook = read_source(page.source)
        if not code_cells(notebook):
            return notebook, None
        copy = executed.load(page)
    except BadFileError as error:
        return notebook, Banner("This chapter could not be read", [str(error)], failed=True)

    advice = f"To bring it up to date, run: gpulab build {page.name}"
    if copy is None:
        return notebook, Banner("This page has not been executed, so it has no outputs", [advice])
    if fingerprint(copy) != fingerprint(notebook):
        heading = "This page's code has changed since it was executed, so it has no outputs"
        return notebook, Banner(heading, [advice])

    for cell, done in zip(code_cells(notebook), code_cells(copy), strict=True):
        cell.outputs, cell.execution_count = done.outputs, done.execution_count
    if errors := errors_in(notebook):
        return notebook, Banner("This chapter failed", errors, failed=True)
    if changed := executed.changed_before(book, page, copy, code):
        reason = f"Any figure here that uses a kernel from {', '.join(changed)} shows the old one."
        return notebook, Banner("An earlier chapter has changed since this ran", [reason, advice])
    return notebook, None


def _dress(cell: NotebookNode) -> None:
    if cell.cell_type == "markdown":
        _inline_attachments(cell)
        if cell.source.lstrip().startswith(ANSWER_OPENING):
            # Longer than any fence in the answer, so that nothing in it can end the box early.
            fence = ":" * (3 + max(map(len, re.findall(":+", cell.source)), default=0))
            cell.source = f"{fence}{{div}} gpulab-answer\n{cell.source.strip()}\n{fence}"
    elif any(output.output_type == "error" for output in cell.get("outputs", ())):
        cell.metadata.tags = [t for t in cell.metadata.get("tags", ()) if t not in HIDING_TAGS]


def _inline_attachments(cell: NotebookNode) -> None:
    """JupyterLab keeps a pasted picture inside the cell, where Sphinx does not look."""
    for name, formats in cell.pop("attachments", {}).items():
        for media_type, encoded in formats.items():
            address = f"data:{media_type};base64,{''.join(encoded.split())}"
            cell.source = cell.source.replace(f"(attachment:{name})", f"({address})")
