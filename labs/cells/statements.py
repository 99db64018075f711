"""A cell's top-level statements, and the global names that each binds, changes and uses."""

import ast
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gpulab.cells.python_text import UNPARSABLE, as_python, parse

BINDING = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
EVERY_NAME = "*"  # what `from module import *` binds


@dataclass(frozen=True)
class Statement:
    node: ast.stmt
    text: str
    lines: range  # from 0
    binds: frozenset[str]
    uses: frozenset[str]

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def replaces(self) -> frozenset[str]:
        """The names that lose whatever they held. `import a.b` only adds to `a`."""
        adds = isinstance(self.node, ast.Import) and any("." in a.name for a in self.node.names)
        return self.binds if isinstance(self.node, BINDING) and not adds else frozenset()

    @cached_property
    def uses_now(self) -> frozenset[str]:
        named = {part.id for part in run_at_once(self.node) if isinstance(part, ast.Name)}
        grows = self.binds if isinstance(self.node, ast.AugAssign) else frozenset()
        return self.uses & named | grows

    @cached_property
    def uses_later(self) -> frozenset[str]:
        """Those of the functions that it defines, which look them up when they are called."""
        return self.uses & {part.id for part in self._deferred if isinstance(part, ast.Name)}

    @cached_property
    def calls(self) -> frozenset[str]:
        return _roots(part.func for part in run_at_once(self.node) if isinstance(part, ast.Call))

    @cached_property
    def stores(self) -> frozenset[str]:
        """What it changes in place, as `sizes["tile"] = 16` does."""
        return _stored(run_at_once(self.node))

    @cached_property
    def methods_of(self) -> frozenset[str]:
        """What it may change by a method, as `sizes.update(tile=16)` does."""
        return _receivers(run_at_once(self.node))

    @cached_property
    def changes_later(self) -> frozenset[str]:
        declared = (part.names for part in self._deferred if isinstance(part, ast.Global))
        return (self.uses & (_stored(self._deferred) | _receivers(self._deferred))).union(*declared)

    @cached_property
    def _deferred(self) -> list[ast.AST]:
        now = set(run_at_once(self.node))
        return [part for part in ast.walk(self.node) if part not in now]


@lru_cache(512)
def statements(text: str) -> tuple[Statement, ...]:
    """None, if it does not parse: running it will say why."""
    tree, python = parse(text), as_python(text)
    lines, found = python.split("\n"), []
    for node in tree.body if tree else ():
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
        span = range(first - 1, node.end_lineno or first)
        own = "\n".join(lines[span.start : span.stop])
        found.append(Statement(node, own, span, *_names(own)))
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


def _stored(parts: Iterable[ast.AST]) -> frozenset[str]:
    inner = (part for part in parts if isinstance(part, ast.Subscript | ast.Attribute))
    return _roots(part for part in inner if not isinstance(part.ctx, ast.Load))


def _receivers(parts: Iterable[ast.AST]) -> frozenset[str]:
    values = (part.value for part in parts if isinstance(part, ast.Expr))
    called = (value.func for value in values if isinstance(value, ast.Call))
    return _roots(function for function in called if isinstance(function, ast.Attribute))


def _roots(expressions: Iterable[ast.AST]) -> frozenset[str]:
    """The `a` of each `a.b[c]`."""
    names = set()
    for part in expressions:
        while isinstance(part, ast.Subscript | ast.Attribute):
            part = part.value
        names |= {part.id} if isinstance(part, ast.Name) else set()
    return frozenset(names)
