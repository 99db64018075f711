"""The parts of a text that lie between BEGIN SOLUTION and END SOLUTION."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from gpulab.errors import BadFileError

# Loose on purpose: a marker that went unnoticed would hand out its solution.
MARKER = re.compile(r"(//|#|/\*)[ \t#/*=-]*(BEGIN|END)[ \t_-]*SOLUTION\b", re.IGNORECASE)
GENERIC = {
    "#": "# TODO. Write your code here, as the text above describes.\npass\n",
    "//": "// TODO. Write your code here, as the text above describes.\n",
}


class Region(NamedTuple):
    begin: int  # the markers' lines, from 0
    end: int
    body: str
    comment: str  # how its language starts one


def regions(text: str, where: str) -> list[Region]:
    lines = text.split("\n")
    found, begin = [], None
    for number, line in enumerate(lines):
        if not (marker := MARKER.search(line)):
            continue
        place, word = f"{where}, line {number + 1}", marker[2].upper()
        if line[: marker.start()].strip(" \t#/"):
            raise BadFileError(f"{place}: put {word} SOLUTION on a line of its own.")
        if word == "BEGIN" and begin is None:
            begin = number
        elif word == "END" and begin is not None:
            body = "\n".join(lines[begin + 1 : number])
            found.append(Region(begin, number, body, "#" if marker[1] == "#" else "//"))
            begin = None
        else:
            other = "END" if word == "BEGIN" else "BEGIN"
            raise BadFileError(f"{place}: this {word} SOLUTION needs {other} SOLUTION above it.")
    if begin is not None:
        raise BadFileError(f"{where}, line {begin + 1}: BEGIN SOLUTION has no END SOLUTION.")
    return found


def filled(text: str, found: Sequence[Region], bodies: Sequence[str | None]) -> str:
    """With these bodies in its regions, or a generic one for None. The markers stay."""
    lines = text.split("\n")
    for region, body in reversed(list(zip(found, bodies, strict=True))):
        indent = lines[region.begin].removesuffix(lines[region.begin].lstrip())
        indented = textwrap.indent(body or GENERIC[region.comment], indent)
        lines[region.begin + 1 : region.end] = indented.splitlines()
    return "\n".join(lines)
