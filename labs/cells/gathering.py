"""Which cells of one notebook make up a lab, however they were copied, moved or split."""

import re

from gpulab.cells.borrowing import completed, defines_forward
from gpulab.cells.notebook_files import Notebook
from gpulab.cells.python_text import parse
from gpulab.cells.starters import is_starter_cell
from gpulab.cells.syntax import MAGIC, lab_of, module_name
from gpulab.errors import BadFileError


def gather(lab: str, notebook: Notebook) -> tuple[str, ...]:
    """The lab's sources, then its Python, in an order that runs. Nothing is run here."""
    texts = _mended([cell.text for cell in notebook.cells if cell.is_code and cell.text.strip()])
    own = list(dict.fromkeys(text for text in texts if lab_of(text) == lab))
    if not own:
        return ()
    own = _without_spare_starters(lab, own)
    sources = [text for text in own if MAGIC.match(text)]
    python = sorted((text for text in own if not MAGIC.match(text)), key=defines_forward)
    if sum(map(defines_forward, python)) > 1:
        raise BadFileError(f"Two of its cells in {notebook.name} define forward. Delete one.")

    modules = set(map(module_name, sources))
    python, lacking = completed(python, texts, max(map(texts.index, own)), modules)
    for used in lacking - modules:
        others = list(dict.fromkeys(text for text in texts if module_name(text) == used))
        sources += [text for text in others if lab_of(text) is None] or others
    names = [module_name(text) for text in sources]
    for name in (name for name in names if names.count(name) > 1):
        raise BadFileError(f"Two cells of {notebook.name} define {name}. Delete one.")
    return (*sorted(sources), *python)


def _without_spare_starters(lab: str, texts: list[str]) -> list[str]:
    """Of the copies of one cell, those that were edited; failing that, the first."""
    copies: dict[str | None, list[str]] = {}
    for text in texts:
        if MAGIC.match(text) or defines_forward(text):
            copies.setdefault(module_name(text), []).append(text)
    spare: set[str] = set()
    for group in (group for group in copies.values() if len(group) > 1):
        starters = [text for text in group if is_starter_cell(lab, text)]
        spare.update(starters[1:] if starters == group else starters)
    return [text for text in texts if text not in spare]


def _mended(texts: list[str]) -> list[str]:
    """With each lab cell joined to any piece that was split off it and is nothing by itself."""
    mended: list[str] = []
    for text in texts:
        if mended and lab_of(mended[-1]) and _goes_on(mended[-1], text):
            mended[-1] += "\n" + text.strip("\n").rstrip()
        else:
            mended.append(text.strip())
    return mended


def _goes_on(first: str, second: str) -> bool:
    if MAGIC.match(second) or lab_of(second):
        return False
    if MAGIC.match(first):
        unclosed = first.count("{") > first.count("}")
        return not parse(second) and (unclosed or bool(re.search(r"\)\s*\{", second)))
    # A launcher does nothing after it has ended, so an indented piece can only be its rest.
    return not (parse(first) and parse(second)) and bool(parse(f"{first}\n{second}"))
