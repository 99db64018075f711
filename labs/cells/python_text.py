"""Reading a cell's Python without running it."""

import ast
import re
import warnings

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
IPYTHON_ELSEWHERE = re.compile(r"^([ \t]*)(?:(?:\w+ *= *)?[!%][a-z].*|[\w.]+\?\??)$", re.MULTILINE)


def as_python(text: str) -> str:
    """Without IPython's own lines."""
    if _parsed(text):
        return text
    text = re.sub(r"^[%!]", "# ", re.sub(r"(?m)^%time +", "", text), flags=re.MULTILINE)
    # These could also be the middle of an expression or a string.
    return text if _parsed(text) else IPYTHON_ELSEWHERE.sub(r"\1pass", text)


def parse(text: str) -> ast.Module | None:
    return _parsed(as_python(text))


def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except UNPARSABLE:
        return None
