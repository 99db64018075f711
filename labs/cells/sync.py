"""Copying the reference solutions from kernels/ into their lab cells."""

import json
import re
from pathlib import Path

from gpulab.cells.solution import references
from gpulab.cells.syntax import lab_of, module_cell
from gpulab.errors import BadFileError
from gpulab.files import read_text, write_atomically

LOAD = re.compile(
    r'^(\w+) = gpulab\.(cuda|c)\(Path\(__file__\)\.with_name\("([\w.]+)"\)\)\n', re.MULTILINE
)


def reference_files(lab: str) -> dict[str | None, Path]:
    """A lab's files: by module name, and the launcher under None."""
    path = references()[lab]
    sources = {name: path.with_name(file) for name, _, file in LOAD.findall(read_text(path))}
    return {**sources, None: path}


def reference_cells(lab: str) -> dict[str | None, str]:
    """The text of a lab's cells: by module name, and the launcher under None."""
    path = references()[lab]
    launcher = read_text(path)
    cells: dict[str | None, str] = {
        name: f"%%{language} {name} --lab {lab}\n{read_text(path.with_name(file)).rstrip()}"
        for name, language, file in LOAD.findall(launcher)
    }
    launcher = LOAD.sub("", launcher).replace("from pathlib import Path\n", "")
    launcher = re.sub(r"\A(# lab: .*\n)\n", r"\1", re.sub(r"\n{4,}", "\n\n\n", launcher))
    return cells | {None: launcher.rstrip()}


def synchronise(path: Path, write: bool) -> list[str]:
    """The labs in this notebook whose cells differ from kernels/. With `write`, replace them."""
    notebook, changed = json.loads(read_text(path)), []
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] != "code" or (lab := lab_of(text)) is None:
            continue
        module = module_cell(text)
        cells = reference_cells(lab) if lab in references() else {}
        wanted = cells.get(module.name if module else None)
        if wanted is None:
            raise BadFileError(f"{path}: kernels/ has nothing for `{text.splitlines()[0]}`.")
        if text != wanted:
            cell["source"] = wanted.splitlines(keepends=True)
            changed.append(lab)
    if changed and write:
        write_atomically(path, json.dumps(notebook, indent=1, ensure_ascii=False) + "\n")
    return list(dict.fromkeys(changed))
