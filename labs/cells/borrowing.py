"""The statements of a notebook's other cells that a lab's Python needs."""

import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gpulab.cells.statements import EVERY_NAME, Statement, statements
from gpulab.cells.syntax import MAGIC, lab_of, module_name


class Offer(NamedTuple):
    cell: int
    statement: Statement


def completed(
    own: Sequence[str], texts: Sequence[str], position: int, modules: Collection[str | None]
) -> tuple[list[str], set[str]]:
    """The lab's Python, with what it borrows from `texts`; and the names that are still lacking.

    Each name is taken as it stands at the lab's last cell, at `position`, or else from below.
    """
    offers: dict[str, list[Offer]] = defaultdict(list)
    for index, text in enumerate(texts):
        for statement in () if MAGIC.match(text) else statements(text):
            # Any other `forward` is another exercise's.
            is_split_off = index == position + 1 and lab_of(text) is None
            names = (statement.binds | statement.changes) - (set() if is_split_off else {"forward"})
            for name in names if text not in own or statement.is_import else ():
                offers[name].append(Offer(index, statement))

    mine = [statement for text in own for statement in statements(text)]
    bound = {name for statement in mine for name in statement.binds}
    needed = sorted({"forward", *(name for s in mine for name in s.uses)} - bound)
    taken: set[Offer] = set()
    lacking = set()
    for name in needed if all(map(statements, own)) else ():
        found = [] if name in modules else _history(name, offers[name], position)
        taken.update(found)
        needed += sorted({used for offer in found for used in offer.statement.uses} - set(needed))
        lacking |= set() if found or name in bound or hasattr(builtins, name) else {name}
    if lacking - set(map(module_name, texts)):
        taken.update(offers[EVERY_NAME])

    parts = [(not s.is_import, cell, s.lines.start, s.text) for cell, s in taken]
    parts += [(True, texts.index(text), 0, text) for text in own]
    ordered = dict.fromkeys(text for *_, text in sorted(parts))
    return sorted(ordered, key=defines_forward), lacking


def defines_forward(text: str) -> bool:
    return bool(re.search(r"^def forward\s*\(", text, re.MULTILINE))


def _history(name: str, offers: list[Offer], position: int) -> list[Offer]:
    """From where the name was last set afresh, through every change that was then made to it."""
    above = [offer for offer in offers if offer.cell <= position]
    if not any(name in offer.statement.binds for offer in above):
        return [offer for offer in offers if name in offer.statement.binds][:1]
    start = max((i for i, o in enumerate(above) if o.statement.sets_afresh(name)), default=0)
    is_module = "import " in above[start].statement.text  # whose functions change nothing of ours
    return [offer for offer in above[start:] if name in offer.statement.binds or not is_module]
