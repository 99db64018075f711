"""The statements of a notebook's other cells that a lab's Python needs."""

import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gpulab.cells.python_text import parse
from gpulab.cells.statements import EVERY_NAME, Statement, statements
from gpulab.cells.syntax import MAGIC, lab_of, module_name


class Placed(NamedTuple):
    statement: Statement
    own_cell: str | None = None  # the lab's cell that holds it


def completed(
    own: Sequence[str], texts: Sequence[str], position: int, modules: Collection[str | None]
) -> tuple[list[str], set[str]]:
    """The lab's Python, with what it borrows from `texts`; and the names that are still lacking.

    It is what running the notebook as far as the lab's last cell, at `position`, would need. A
    name that nothing there defines is taken from below.
    """
    if not all(statements(text) or parse(text) for text in own):
        return list(own), set()  # running it will say why
    # The lab's cells may have been moved, so its `forward` goes after the rest of them.
    places = {text: position + 0.5 if defines_forward(text) else texts.index(text) for text in own}
    cells: list[tuple[float, str, str | None]] = [
        (place, text, text) for text, place in places.items()
    ]
    others = [(i, t, None) for i, t in enumerate(texts) if t not in own and not MAGIC.match(t)]
    cells = sorted([*cells, *others], key=lambda cell: cell[0])
    above = [Placed(s, mine) for i, t, mine in cells if i < position + 1 for s in statements(t)]
    below = [s for i, t, _ in cells if i >= position + 1 for s in statements(t)]

    following = texts[position + 1] if position + 1 < len(texts) else ""
    if not any("forward" in s.binds for text in own for s in statements(text)):
        # Split off from the lab's cell. Any other `forward` is another exercise's.
        split = statements(following) if lab_of(following) is None else ()
        above += [Placed(s, s.text) for s in split if "forward" in s.binds][:1]

    while True:
        kept, lacking = _slice(above, set(filter(None, modules)))
        lacking -= set(dir(builtins))
        offered = next((s for s in below if s.binds & lacking - {"forward"}), None)
        if offered is None:
            break
        below.remove(offered)
        above.insert(0, Placed(offered))
    stars = [p.statement.text for p in above if EVERY_NAME in p.statement.binds and not p.own_cell]
    parts = stars if lacking - set(map(module_name, texts)) else []
    for placed in kept:
        if placed.own_cell is None or parts[-1:] != [placed.own_cell]:
            parts.append(placed.own_cell or placed.statement.text)
    return parts + [text for text in own if not statements(text)], lacking


def defines_forward(text: str) -> bool:
    return bool(re.search(r"^def forward\s*\(", text, re.MULTILINE))


def _slice(program: Sequence[Placed], given: set[str]) -> tuple[list[Placed], set[str]]:
    """Walks backwards, keeping what sets or changes a name that a later kept statement reads."""
    bodies: dict[str, list[Statement]] = defaultdict(list)
    imported: set[str] = set()
    for statement, _ in program:
        imported |= statement.binds if statement.is_import else set()
        for name in statement.binds if statement.uses_later or statement.changes_later else ():
            bodies[name].append(statement)

    def reached(names: Iterable[str]) -> list[Statement]:
        """The functions and classes that calling these may run."""
        seen, found = list(names), []
        for name in seen:
            found += bodies[name]
            seen += sorted({n for body in bodies[name] for n in body.uses_later} - set(seen))
        return found

    at_end: set[str] = set()
    while True:
        live, kept = at_end - given, []
        for placed in reversed(program):
            statement, called = placed.statement, reached(placed.statement.calls)
            changed = statement.binds | statement.stores | statement.methods_of - imported
            if placed.own_cell or live & changed.union(*(body.changes_later for body in called)):
                kept.append(placed)
                live = live - statement.replaces | statement.uses_now
                live = live.union(*(body.uses_later for body in called)) - given
        later = {name for placed in kept for name in placed.statement.uses_later}
        if later <= at_end:
            return kept[::-1], live - {n for placed in kept for n in placed.statement.binds}
        at_end |= later
