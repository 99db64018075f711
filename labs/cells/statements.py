"""A cell's top-level statements, and the global names that each binds, changes and uses."""

import ast
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gpulab.cells.python_text import UNPARSABLE, as_python, parse

BINDING = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
EVERY_NAME = "*"  # what `from module import *` binds


@dataclass(frozen=True)
class Statement:
    node: ast.stmt
    text: str
    lines: range  # from 0
    binds: frozenset[str]
    uses: frozenset[str]  # in its functions' bodies too
    changes: frozenset[str]  # in place, as `sizes["tile"] = 16` and `sizes.update(...)` do

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    def sets_afresh(self, name: str) -> bool:
        is_own_input = name in self.uses and isinstance(self.node, ast.Assign | ast.AnnAssign)
        return name in self.binds and isinstance(self.node, BINDING) and not is_own_input


@lru_cache(512)
def statements(text: str) -> tuple[Statement, ...]:
    """None, if it does not parse: running it will say why."""
    tree, python = parse(text), as_python(text)
    lines, found = python.split("\n"), []
    for node in tree.body if tree else ():
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
        span = range(first - 1, node.end_lineno or first)
        own = "\n".join(lines[span.start : span.stop])
        found.append(Statement(node, own, span, *_names(own), frozenset(_changed(node))))
    return tuple(found)


def run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Its parts, less the bodies of the functions that it only defines."""
    parts = [node]
    for part in parts:
        yield part
        later = part.body if isinstance(part, ast.FunctionDef | ast.Lambda) else []
        deferred = later if isinstance(later, list) else [later]
        parts += [child for child in ast.iter_child_nodes(part) if child not in deferred]


def _names(text: str) -> tuple[frozenset[str], frozenset[str]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            top = symtable.symtable(text, "cell", "exec")
    except UNPARSABLE:
        return frozenset(), frozenset()
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    bound |= {EVERY_NAME} if text.startswith("from ") and "import *" in text else set()
    used, tables = set(), [top]
    for table in tables:
        used |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
        tables += table.get_children()
    return frozenset(bound), frozenset(used)


def _changed(node: ast.stmt) -> Iterator[str]:
    for part in run_at_once(node):
        target: ast.AST | None = None
        if isinstance(part, ast.Subscript | ast.Attribute) and not isinstance(part.ctx, ast.Load):
            target = part
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            target = part.value.func if isinstance(part.value.func, ast.Attribute) else None
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id
