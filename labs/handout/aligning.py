"""Which cell of one version of a notebook is which cell of another, from their text alone."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from gpulab.cells.notebook_files import Cell
from gpulab.cells.syntax import lab_of, module_name
from gpulab.coursework.answers import ANSWER, QUESTION, answer_number
from gpulab.coursework.team import is_team_cell

ALIKE = 0.45  # the share of their words and signs that a cell and its edited self have in common
COMMENT = re.compile(r"(?<=\S) +#.*")  # after code, where it may be most of a short cell
WORD = re.compile(r"\w+|\S")


def role(cell: Cell) -> str | None:
    """What a cell that is the student's to fill in is for."""
    if cell.is_code:
        lab = lab_of(cell.text)
        return lab and f"lab {lab}, {module_name(cell.text) or 'launcher'}"
    if number := answer_number(cell):
        return f"answer {number}"
    return "the team" if is_team_cell(cell) else None


def question_number(cell: Cell) -> str | None:
    found = None if cell.is_code or answer_number(cell) else QUESTION.search(cell.text)
    return found[1] if found else None


def align(first: Sequence[Cell], second: Sequence[Cell]) -> dict[int, int]:
    """By position in `first`, the position in `second` of each cell that is in both."""
    keys, others = [_key(cell) for cell in first], [_key(cell) for cell in second]
    runs = SequenceMatcher(None, keys, others, autojunk=False).get_matching_blocks()
    pairs = {i + n: j + n for i, j, size in runs for n in range(size)}
    in_order = dict(pairs)
    for i, key in enumerate(keys):  # those that moved
        free = (j for j, other in enumerate(others) if other == key and j not in pairs.values())
        if i not in pairs and (moved := next(free, None)) is not None:
            pairs[i] = moved

    edited = []
    for i, cell in enumerate(first):
        above = max((j for at, j in in_order.items() if at < i), default=-1)
        below = min((j for at, j in in_order.items() if at > i), default=len(second))
        if i not in pairs:
            edited += [(_likeness(cell, second[j]), i, j) for j in range(above + 1, below)]
    for likeness, i, j in sorted(edited, key=lambda pair: -pair[0]):
        if likeness >= ALIKE and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def _key(cell: Cell) -> tuple[bool, str]:
    number = question_number(cell)
    return cell.is_code, role(cell) or (f"question {number}" if number else cell.text)


def _likeness(one: Cell, other: Cell) -> float:
    if one.is_code != other.is_code or role(one) or role(other):
        return 0.0
    words = (WORD.findall(COMMENT.sub("", c.text) if c.is_code else c.text) for c in (one, other))
    return SequenceMatcher(None, next(words), next(words), autojunk=False).ratio()


def new_numbers(old: Sequence[Cell], new: Sequence[Cell]) -> dict[str, str]:
    """The questions whose numbers changed. An answer must follow its question."""
    before, after = (
        {n: Cell(False, QUESTION.sub("", c.text)) for c in cells if (n := question_number(c))}
        for cells in (old, new)
    )
    pairs = align(list(before.values()), list(after.values()))
    numbers = {list(before)[i]: list(after)[j] for i, j in pairs.items()}
    withdrawn = {n: f"OLD{n}" for n in before if n not in numbers and n in numbers.values()}
    return {n: to for n, to in numbers.items() if n != to} | withdrawn


def renumbered(text: str, numbers: dict[str, str]) -> str:
    found = ANSWER.match(text) or QUESTION.search(text)
    if found and (number := numbers.get(found[1].upper())):
        return text[: found.start(1)] + number + text[found.end(1) :]
    return text
