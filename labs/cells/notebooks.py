"""Finding a lab's cells in saved notebooks."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpulab import project, units
from gpulab.cells.solution import Solution, execute
from gpulab.cells.syntax import MAGIC, lab_of, module_cell, module_name
from gpulab.errors import BadFileError, GpulabError
from gpulab.files import read_text

NOT_SAVED = "No saved notebook has it: keep the first line of each lab cell, and save."


def course_notebooks() -> list[Path]:
    root = project.root()
    return sorted((root / "book" if (root / "book").is_dir() else root).glob("[!.]*.ipynb"))


def code_cells(path: Path) -> list[str]:
    try:
        cells = json.loads(read_text(path))["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError):
        raise BadFileError(f"{path} is truncated, or is not a notebook.") from None
    return [text.replace("\r\n", "\n") for text in texts]


def saved_solution(lab: str, notebooks: Iterable[Path]) -> Solution:
    """The lab as it was last saved. If it cannot be had, the solution says why."""
    found: dict[tuple[str, ...], Path] = {}
    unreadable = []
    for path in notebooks:
        try:
            cells = _cells_of(lab, [text.strip() for text in code_cells(path)])
        except BadFileError as error:
            unreadable.append(str(error))
        else:
            found.setdefault(cells, path)
    found.pop((), None)
    try:
        if not found:
            raise BadFileError(" ".join([NOT_SAVED, *unreadable]))
        if len(found) > 1:
            names = units.listing([path.name for path in found.values()])
            raise BadFileError(f"{names} have different versions of it. Move the copy elsewhere.")
        return Solution(_load(lab, *next(iter(found.items()))), lab)
    except GpulabError as error:
        return Solution(lab=lab, missing=f"Your solution to lab {lab} is missing. {error}")


def _cells_of(lab: str, texts: list[str]) -> tuple[str, ...]:
    """The cells that name the lab, and any source cell that names none but that they use."""
    own = [text for text in texts if lab_of(text) == lab]
    used = {word for text in own if not MAGIC.match(text) for word in re.findall(r"\w+", text)}
    used -= set(map(module_name, own))
    own += [text for text in texts if lab_of(text) is None and module_name(text) in used]
    return tuple(dict.fromkeys(own))


def _load(lab: str, cells: tuple[str, ...], path: Path) -> Any:
    namespace: dict[str, Any] = {}
    launchers = []
    for text in cells:
        if (cell := module_cell(text)) is None:
            launchers.append(text)
        elif namespace.setdefault(cell.name, cell.module) is not cell.module:
            raise BadFileError(f"Two cells of {path.name} define {cell.name}. Delete one.")
    if sum(bool(re.search(r"^def forward\s*\(", text, re.MULTILINE)) for text in launchers) > 1:
        raise BadFileError(f"Two of its cells in {path.name} define forward. Delete one.")
    for number, text in enumerate(launchers, start=1):
        python = re.sub(r"^[%!]", "# ", text, flags=re.MULTILINE)  # IPython's own lines
        execute(python + "\n", f"{path.name}, Python cell {number} of lab {lab}", namespace)
    if not callable(namespace.get("forward")):
        raise BadFileError(f"In {path.name}, no cell that begins '# lab: {lab}' defines forward.")
    return namespace["forward"]
