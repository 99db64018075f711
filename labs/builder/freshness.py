"""Each page as it stands: today's prose, with outputs only where they fit today's code."""

import html
from dataclasses import dataclass
from typing import Literal

from nbformat import NotebookNode, v4

from gpulab.builder import executed
from gpulab.builder.contents import Book, Page
from gpulab.builder.dependencies import SavedLabs
from gpulab.builder.execution import errors_in
from gpulab.builder.notebooks import code_cells, fingerprint, new_notebook, read_source
from gpulab.errors import BadFileError
from gpulab.measure.evidence import Evidence

HEADINGS = {
    "unreadable": "This chapter could not be read",
    "unexecuted": "This page has not been executed, so it has no outputs",
    "changed": "This page's code has changed since it was executed, so it has no outputs",
    "failed": "This chapter failed",
    "behind": "A lab that this page uses has changed since it ran",
}


@dataclass(frozen=True)
class Banner:
    """What the top of a page says about its outputs."""

    cause: Literal["unreadable", "unexecuted", "changed", "failed", "behind"]
    lines: list[str]

    @property
    def heading(self) -> str:
        return HEADINGS[self.cause]

    @property
    def failed(self) -> bool:
        return self.cause in ("unreadable", "failed")

    def to_html(self) -> str:
        kind = "error" if self.failed else "warning"
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in self.lines)
        return (
            f'<div class="admonition {kind} gpulab-banner">'
            f'<p class="admonition-title">{html.escape(self.heading)}</p>{lines}</div>'
        )


@dataclass(frozen=True)
class Prepared:
    notebook: NotebookNode
    banner: Banner | None = None
    evidence: tuple[Evidence, ...] = ()  # of its last execution, whatever has changed since


def prepare(book: Book) -> dict[Page, Prepared]:
    saved = SavedLabs(book)
    return {page: _prepare(page, saved) for page in book.chapters}


def _prepare(page: Page, saved: SavedLabs) -> Prepared:
    notebook = new_notebook([v4.new_markdown_cell(f"# {page.name}")])
    try:
        notebook = read_source(page.source)
        if not code_cells(notebook):
            return Prepared(notebook)
        copy = executed.load(page)
    except BadFileError as error:
        return Prepared(notebook, Banner("unreadable", [str(error)]))

    advice = f"To bring it up to date, run: gpulab build {page.name}"
    if copy is None:
        return Prepared(notebook, Banner("unexecuted", [advice]))
    evidence = tuple(executed.evidence_in(copy))
    if fingerprint(copy) != fingerprint(notebook):
        return Prepared(notebook, Banner("changed", [advice]), evidence)

    for cell, done in zip(code_cells(notebook), code_cells(copy), strict=True):
        cell.outputs, cell.execution_count = done.outputs, done.execution_count
    if errors := errors_in(notebook):
        return Prepared(notebook, Banner("failed", errors), evidence)
    if changed := executed.basis_of(copy).changed_labs(saved):
        reason = f"Its figures are of the earlier code for: {', '.join(changed)}."
        return Prepared(notebook, Banner("behind", [reason, advice]), evidence)
    return Prepared(notebook, None, evidence)
