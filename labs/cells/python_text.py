"""Reading a cell's Python without running it."""

import ast
import re
import warnings

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def as_python(text: str) -> str:
    """Without IPython's own lines."""
    return re.sub(r"^[%!]", "# ", text, flags=re.MULTILINE)


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(as_python(text))
    except UNPARSABLE:
        return None
