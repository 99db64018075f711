"""Which cells of one notebook make up a lab, however they were copied, moved or split."""

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Iterator

from gpulab.cells.notebook_files import Notebook
from gpulab.cells.python_text import UNPARSABLE, as_python, parse
from gpulab.cells.starters import is_starter_cell
from gpulab.cells.syntax import MAGIC, lab_of, module_name
from gpulab.errors import BadFileError

DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
MOST_BORROWED = 50  # definitions


def gather(lab: str, notebook: Notebook) -> tuple[str, ...]:
    """The lab's sources, then its Python, in an order that runs. Nothing is run here."""
    texts = _mended([cell.text for cell in notebook.cells if cell.is_code and cell.text.strip()])
    own = list(dict.fromkeys(text for text in texts if lab_of(text) == lab))
    if not own:
        return ()
    own = _without_spare_starters(lab, own)
    sources = [text for text in own if MAGIC.match(text)]
    python = sorted((text for text in own if not MAGIC.match(text)), key=_defines_forward)
    if sum(map(_defines_forward, python)) > 1:
        raise BadFileError(f"Two of its cells in {notebook.name} define forward. Delete one.")

    unnamed = [(i, text) for i, text in enumerate(texts) if lab_of(text) is None]
    modules = set(map(module_name, [*sources, *(text for _, text in unnamed)]))
    python = _completed(python, modules, unnamed, texts.index(own[-1]))
    used = {word for text in python for word in re.findall(r"\w+", text)}
    used -= set(map(module_name, sources))
    sources += dict.fromkeys(text for _, text in unnamed if module_name(text) in used)
    names = [module_name(text) for text in sources]
    for name in (name for name in names if names.count(name) > 1):
        raise BadFileError(f"Two cells of {notebook.name} define {name}. Delete one.")
    return (*sorted(sources), *python)


def _without_spare_starters(lab: str, texts: list[str]) -> list[str]:
    """Of the copies of one cell, those that were edited; failing that, the first."""
    copies: dict[str | None, list[str]] = {}
    for text in texts:
        if MAGIC.match(text) or _defines_forward(text):
            copies.setdefault(module_name(text), []).append(text)
    spare: set[str] = set()
    for group in (group for group in copies.values() if len(group) > 1):
        starters = [text for text in group if is_starter_cell(lab, text)]
        spare.update(starters[1:] if starters == group else starters)
    return [text for text in texts if text not in spare]


def _defines_forward(text: str) -> bool:
    return bool(re.search(r"^def forward\s*\(", text, re.MULTILINE))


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


def _completed(
    python: list[str], modules: set[str | None], others: list[tuple[int, str]], position: int
) -> list[str]:
    """With the definitions that it lacks, each from the nearest cell that names no lab."""
    nearest = sorted(others, key=lambda other: abs(other[0] - position))
    offers: dict[str, str] = {}
    for index, text in nearest:
        for statement in _definitions(text):
            for name in _names(statement)[0]:
                # A `forward` above the lab is another exercise's.
                if name != "forward" or index == position + 1:
                    offers.setdefault(name, statement)
    borrowed: list[str] = []
    for _ in range(MOST_BORROWED):
        bound, used = _names("\n".join([*borrowed, *python]))
        lacking = sorted((used | {"forward"}) - bound - modules - set(dir(builtins)))
        offered = [offers[n] for n in lacking if n in offers and offers[n] not in borrowed]
        if not offered:
            break
        borrowed.insert(0, offered[0])
    return sorted([*borrowed, *python], key=_defines_forward)


def _definitions(text: str) -> Iterator[str]:
    tree = None if MAGIC.match(text) else parse(text)
    lines = as_python(text).split("\n")
    for node in tree.body if tree else ():
        if isinstance(node, DEFINITIONS):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            yield "\n".join(lines[first - 1 : node.end_lineno])


def _names(text: str) -> tuple[set[str], set[str]]:
    """The global names that it binds, and those that it uses."""
    try:
        with warnings.catch_warnings(action="ignore"):
            top = symtable.symtable(as_python(text), "cell", "exec")
    except UNPARSABLE:  # running it will say why
        return {"forward"}, set()
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    used, tables = set(), [top]
    for table in tables:
        used |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
        tables += table.get_children()
    return bound, used
