"""The executed copies under `_build/executed`. Each is complete in itself, so it can travel."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

import nbformat
from nbformat import NotebookNode

from gpulab.builder.contents import Page
from gpulab.builder.dependencies import SavedLabs
from gpulab.errors import BadFileError
from gpulab.files import write_atomically
from gpulab.measure.evidence import Evidence

FORMAT, VERSION = "gpulab-executed", 1


@dataclass(frozen=True)
class Basis:
    """What a copy's outputs rest on, besides its cells. See dependencies.py."""

    labs: dict[str, str] = field(default_factory=dict)  # those that it took from saved notebooks
    surroundings: dict[str, str] = field(default_factory=dict)
    build_start: str = ""
    is_complete: bool = False  # whether nothing failed, and all was measured that can be here

    def changed_labs(self, saved: SavedLabs) -> list[str]:
        return [lab for lab, now in saved.digests(self.labs).items() if now != self.labs[lab]]


def save(page: Page, notebook: NotebookNode, basis: Basis, evidence: Iterable[Evidence]) -> None:
    notebook.metadata["gpulab"] = {
        "format": FORMAT,
        "version": VERSION,
        "basis": asdict(basis),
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
        basis_of(notebook)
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


def basis_of(copy: NotebookNode) -> Basis:
    return Basis(**copy.metadata.get("gpulab", {}).get("basis", {}))
