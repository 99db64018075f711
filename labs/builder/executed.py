"""The executed copies under `_build/executed`. Each is complete in itself, so it can travel."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict

import nbformat
from nbformat import NotebookNode

from gpulab.builder.contents import Book, Page
from gpulab.builder.notebooks import fingerprint, read_source
from gpulab.errors import BadFileError
from gpulab.files import write_atomically
from gpulab.measure.evidence import Evidence

FORMAT, VERSION = "gpulab-executed", 1


def code_of_chapters(book: Book) -> dict[str, str]:
    """The fingerprint of every readable chapter, by name."""
    fingerprints = {}
    for page in book.chapters:
        with suppress(BadFileError):
            fingerprints[page.name] = fingerprint(read_source(page.source))
    return fingerprints


def save(
    page: Page, notebook: NotebookNode, code: dict[str, str], evidence: Iterable[Evidence]
) -> None:
    """Keep `notebook`, with the `code` of the chapters from which it may have taken kernels."""
    notebook.metadata["gpulab"] = {
        "format": FORMAT,
        "version": VERSION,
        "chapters": code,
        "evidence": [asdict(item) for item in evidence],
    }
    write_atomically(page.executed, nbformat.writes(notebook))


def load(page: Page) -> NotebookNode | None:
    try:
        notebook: NotebookNode = nbformat.reader.reads(page.executed.read_text(encoding="utf-8"))
        nbformat.validate(notebook)
        if (version := notebook.metadata.get("gpulab", {}).get("version", VERSION)) > VERSION:
            raise BadFileError(
                f"The executed copy {page.executed.relative_to(page.root)} has format version "
                f"{version}, and this gpulab reads {VERSION}. Upgrade gpulab."
            )
        evidence_in(notebook)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, AttributeError, nbformat.ValidationError):
        raise BadFileError(
            f"The executed copy {page.executed.relative_to(page.root)} is truncated or is not a "
            f"notebook. Copy it again, or run: gpulab build {page.name}"
        ) from None
    return notebook


def evidence_in(copy: NotebookNode) -> list[Evidence]:
    return [Evidence(**item) for item in copy.metadata.get("gpulab", {}).get("evidence", ())]


def changed_before(book: Book, page: Page, copy: NotebookNode, code: dict[str, str]) -> list[str]:
    """The earlier chapters whose `code` is no longer what it was when `copy` was executed."""
    then = copy.metadata.get("gpulab", {}).get("chapters", {})
    earlier = book.chapters[: book.chapters.index(page)]
    return [other.name for other in earlier if then.get(other.name) != code.get(other.name)]
