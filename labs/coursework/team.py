"""The team, from the cell of the front page in which its members name themselves."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gpulab.cells.notebook_files import Cell, Notebook
from gpulab.errors import BadFileError

OPENING = re.compile(r"^[ \t]*\*\*Team name:?\*\*:?(.*)", re.IGNORECASE | re.MULTILINE)
BLANK = """**Team name:**

| Member | Student ID | Who did what |
|---|---|---|
| | | |"""
MOST_MEMBERS, LONGEST_NAME, LONGEST_PART = 12, 100, 1_000


class Member(NamedTuple):
    name: str
    id: str
    part: str


@dataclass(frozen=True)
class Team:
    name: str = ""
    members: tuple[Member, ...] = ()

    def lacks(self) -> list[str]:
        """What is still to be filled in."""
        gaps = ["the team's name"] * (not self.name) + ["its members"] * (not self.members)
        for member in self.members:
            gaps += [f"the name of {member.id}"] * (not member.name)
            gaps += [f"the ID of {member.name}"] * (not member.id)
            gaps += [f"what {member.name or member.id} did"] * (not member.part)
        return gaps


def plain_id(text: str) -> str:
    """An ID however it was typed, or saved by a spreadsheet, which drops leading zeros."""
    plain = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.lstrip("0") or plain if plain.isdecimal() else plain


def is_team_cell(cell: Cell) -> bool:
    return not cell.is_code and bool(OPENING.search(cell.text))


def team_in(notebooks: Iterable[Notebook]) -> Team:
    """An empty team if the cell is missing or blank."""
    found: dict[Team, str] = {}
    for notebook in notebooks:
        for cell, after in zip(notebook.cells, [*notebook.cells[1:], None], strict=False):
            if is_team_cell(cell):
                split = after and not after.is_code and after.text.lstrip().startswith("|")
                text = f"{cell.text}\n{after.text}" if after and split else cell.text
                found.setdefault(_parse(text), notebook.name)
    found.pop(Team(), None)
    if len(found) > 1:
        places = " and ".join(dict.fromkeys(found.values()))
        raise BadFileError(f"Two cells, in {places}, name different teams. Delete one.")
    return next(iter(found), Team())


def _parse(text: str) -> Team:
    opening = OPENING.search(text)
    assert opening
    members = []
    for line in (line.strip() for line in text[opening.end() :].splitlines() if "|" in line):
        columns = re.split(r"(?<!\\)\|", line.removeprefix("|"))
        name, student_id, part = (_words(column) for column in [*columns, "", ""][:3])
        is_heading = student_id.casefold() in ("student id", "id")
        if (name + student_id).strip(":- ") and not is_heading:
            members.append(
                Member(name[:LONGEST_NAME], student_id[:LONGEST_NAME], part[:LONGEST_PART])
            )
    if len(members) > MOST_MEMBERS:
        raise BadFileError(f"The team has {len(members)} members; the limit is {MOST_MEMBERS}.")
    return Team(_words(opening[1])[:LONGEST_NAME], tuple(dict.fromkeys(members)))


def _words(text: str) -> str:
    words = unicodedata.normalize("NFC", " ".join(text.replace("\\|", "|").split()))
    return "".join(filter(str.isprintable, words)).strip("*` ")
