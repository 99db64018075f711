"""Reading a notebook, and telling whether two notebooks hold the same code."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import nbformat
from nbformat import NotebookNode, v4

from gpulab.errors import BadFileError
from gpulab.files import decode

EXPECTS_ERROR = "raises-exception"
SET_UP_OPENING = "# Set-up for Google Colab."  # of a handout's first cell
EXECUTION_TAGS = {EXPECTS_ERROR, "skip-execution"}
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
NEW_CELL: dict[str, Callable[..., NotebookNode]] = {
    "code": v4.new_code_cell,
    "markdown": v4.new_markdown_cell,
    "raw": v4.new_raw_cell,
}


def new_notebook(cells: list[NotebookNode]) -> NotebookNode:
    notebook: NotebookNode = v4.new_notebook(cells=cells, metadata=nbformat.from_dict(METADATA))
    return notebook


def read_source(path: Path) -> NotebookNode:
    """The notebook's cells alone: outputs and settings saved by an editor are left behind."""
    try:
        saved = nbformat.convert(nbformat.reader.reads(decode(path.read_bytes(), path.name)), 4)
        return new_notebook([_bare_cell(cell) for cell in saved.cells])
    except OSError as error:
        raise BadFileError(
            f"{path.name} cannot be read ({error.strerror}). "
            "Restore it, or take it out of _toc.yml."
        ) from None
    except (ValueError, TypeError, KeyError, AttributeError, nbformat.ValidationError):
        raise BadFileError(
            f"{path.name} is truncated or is not a notebook. Restore it from version control, "
            "or from JupyterLab's copy in .ipynb_checkpoints beside it."
        ) from None


def _bare_cell(saved: NotebookNode) -> NotebookNode:
    kept = {key: saved.metadata[key] for key in ("tags", "mystnb") if key in saved.metadata}
    source = saved.source.replace("\r\n", "\n")
    kept |= {"tags": ["remove-cell"]} if source.startswith(SET_UP_OPENING) else {}  # tags get lost
    cell = NEW_CELL[saved.cell_type](source, metadata=kept)
    if saved.cell_type == "markdown" and "attachments" in saved:
        cell.attachments = saved.attachments
    return cell


def tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def fingerprint(notebook: NotebookNode) -> str:
    """A hash of all that can change an output. Prose cannot, so writing answers keeps outputs."""
    code = [(cell.source, sorted(tags(cell) & EXECUTION_TAGS)) for cell in code_cells(notebook)]
    return hashlib.sha256(json.dumps(code).encode()).hexdigest()
