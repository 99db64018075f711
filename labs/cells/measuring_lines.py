"""Leaving out of a lab's Python the statements that check, time or show it.

Students often end a lab cell with a check. Loading the lab must not run that: the check loads it.
"""

import ast
from collections.abc import Iterable, Sequence

from gpulab.cells.python_text import as_python
from gpulab.cells.statements import Statement, run_at_once, statements
from gpulab.errors import BadFileError

MEASURING = {"benchmark", "check", "compare", "count", "lesson", "profile", "run", "sweep"}
SHOWING = {"display", "get_ipython"}  # IPython's own


def without_measuring(texts: Sequence[str]) -> list[str]:
    """Plain Python, with those lines and all that uses their results left blank."""
    packages, tainted, results = {"gpulab"}, set(SHOWING), set[str]()
    cleaned, kept = [], []
    for text in texts:
        lines = as_python(text).split("\n")
        for statement in statements(text):
            node = statement.node
            if isinstance(node, ast.Import):
                packages |= {a.asname for a in node.names if a.asname and a.name == "gpulab"}
            elif isinstance(node, ast.ImportFrom) and node.module == "gpulab":
                tainted |= {a.asname or a.name for a in node.names if a.name in MEASURING}
            elif isinstance(node, ast.ImportFrom) and node.module == "gpulab.lesson":
                tainted |= statement.binds
            elif statement.uses_now & tainted or _measures(run_at_once(node), packages):
                lines[statement.lines.start : statement.lines.stop] = [""] * len(statement.lines)
                tainted |= statement.binds
                results |= statement.binds
                _require_forward(statement)
            else:
                is_helper = isinstance(node, ast.FunctionDef) and node.name != "forward"
                calls = is_helper and (
                    statement.uses & tainted or _measures(ast.walk(node), packages)
                )
                tainted = tainted | statement.binds if calls else tainted - statement.binds
                results -= statement.binds
                kept.append(statement)
        cleaned.append("\n".join(lines))
    for statement in [s for s in kept if "forward" in s.binds][-1:]:
        if statement.uses & results:
            _require_forward(statement)
    return cleaned


def _measures(parts: Iterable[ast.AST], packages: set[str]) -> bool:
    owners = (p.value for p in parts if isinstance(p, ast.Attribute) and p.attr in MEASURING)
    return any(isinstance(owner, ast.Name) and owner.id in packages for owner in owners)


def _require_forward(statement: Statement) -> None:
    if "forward" in statement.binds:
        raise BadFileError(
            "forward uses the result of a measurement, such as a sweep's best point. A saved lab "
            "must stand by itself: write the values into its cell."
        )
