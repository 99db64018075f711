"""The executed copies under `_build/executed`. Each is complete in itself, so it can travel."""

from contextlib import suppress

import nbformat
from nbformat import NotebookNode

from gpulab.builder.contents import Book, Page
from gpulab.builder.notebooks import fingerprint, read_source
from gpulab.errors import BadFileError
from gpulab.files import write_atomically


def code_of_chapters(book: Book) -> dict[str, str]:
    """The fingerprint of every readable chapter, by name."""
    fingerprints = {}
    for page in book.chapters:
        with suppress(BadFileError):
            fingerprints[page.name] = fingerprint(read_source(page.source))
    return fingerprints


def save(page: Page, notebook: NotebookNode, code: dict[str, str]) -> None:
    """Keep `notebook`, with the `code` of the chapters from which it may have taken kernels."""
    notebook.metadata["gpulab"] = {"chapters": code}
    write_atomically(page.executed, nbformat.writes(notebook))


def load(page: Page) -> NotebookNode | None:
    try:
        notebook: NotebookNode = nbformat.reader.reads(page.executed.read_text(encoding="utf-8"))
        nbformat.validate(notebook)
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, AttributeError, nbformat.ValidationError):
        raise BadFileError(
            f"The executed copy {page.executed.relative_to(page.root)} is truncated or is not a "
            f"notebook. Copy it again, or run: gpulab build {page.name}"
        ) from None
    return notebook


def changed_before(book: Book, page: Page, copy: NotebookNode, code: dict[str, str]) -> list[str]:
    """The earlier chapters whose `code` is no longer what it was when `copy` was executed."""
    then = copy.metadata.get("gpulab", {}).get("chapters", {})
    earlier = book.chapters[: book.chapters.index(page)]
    return [other.name for other in earlier if then.get(other.name) != code.get(other.name)]
