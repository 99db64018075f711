"""Who is enrolled, from the table that a registry or a learning platform exports."""

import re
from pathlib import Path
from typing import NamedTuple

from gpulab import units
from gpulab.coursework.team import plain_id
from gpulab.errors import BadFileError
from gpulab.grading.sheets import Table, read_table

# Plain headings, in ranks: a column of one rank is taken before any of the next.
IDS = (
    ("studentid",),
    ("sid", "netid", "sisuserid", "studentnumber", "studentno", "idnumber", "orgdefinedid", "uin"),
    ("id",),
    ("sisloginid", "loginid", "login", "username", "userid"),
)
NAMES = (("fullname", "studentname"), ("name",), ("student",))
FIRST_NAMES = (("firstname", "givenname", "givennames", "forename", "forenames", "first"),)
LAST_NAMES = (("lastname", "surname", "familyname", "last"),)
ALIASES = (("alias", "leaderboardalias", "leaderboardname"), ("pseudonym",), ("nickname",))
# Rows that Canvas adds to its exports, and those that people add under a list.
NOBODY = re.compile(
    r"points possible|student, test|test student|(grand )?total\b.*|# .*", re.IGNORECASE
)
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
FORMATTED = re.compile(r"(\d+|\d{1,3}(?:([,.'’\s])\d{3})(?:\2\d{3})*)(?:[.,]00?)?")


class Enrolled(NamedTuple):
    id: str
    name: str
    alias: str


def read_roster(path: Path) -> list[Enrolled]:
    """Each student once, in the file's order."""
    table = read_table(
        path,
        lambda headings: any(headings.intersection(rank) for rank in IDS),
        "Student ID (or SID, NetID, SIS User ID, ID or Username)",
    )
    ids = _column(table, IDS, "Student ID", path)
    aliases = _column(table, ALIASES, "Alias", path)
    names = _names(table, path)
    found: dict[str, tuple[int, Enrolled]] = {}
    for number, cells in table.rows.items():
        where, name = f"{path}, row {number}", names[number]
        if not re.search(r"\w", ids[number]) or not name:
            if NOBODY.fullmatch(next(filter(None, cells))):
                continue
            if not re.search(r"\w", name + ids[number]):
                continue
            if name:
                raise BadFileError(f"{where}: {name} has no ID. Give one, or delete the row.")
        student = Enrolled(_id(ids[number], where), name, aliases[number])
        first, same = found.setdefault(plain_id(student.id), (number, student))
        if same.name.casefold() != name.casefold():
            raise BadFileError(
                f"{path}, rows {first} and {number}: {same.name or 'a row with no name'} and "
                f"{name or 'a row with no name'} both have the ID {student.id}. Correct one."
            )
    if not found:
        raise BadFileError(f"{path} lists no student with an ID under its headings.")
    return [student for _, student in found.values()]


def _column(
    table: Table, ranks: tuple[tuple[str, ...], ...], heading: str, path: Path
) -> dict[int, str]:
    """Its cells by row: all empty if there is no such column."""
    for rank in ranks:
        filled = {
            cells: table.header[index]
            for index in table.columns(*rank)
            if any(cells := tuple(" ".join(row[index].split()) for row in table.rows.values()))
        }
        if len(filled) > 1:
            raise BadFileError(
                f"{path}: the columns {units.listing(list(filled.values()))} differ, and either "
                f"could be the {heading}. Head only the right one {heading}, and delete the other."
            )
        if filled:
            return dict(zip(table.rows, next(iter(filled)), strict=True))
    return dict.fromkeys(table.rows, "")


def _names(table: Table, path: Path) -> dict[int, str]:
    whole = _column(table, NAMES, "Full name", path)
    first = _column(table, FIRST_NAMES, "First name", path)
    last = _column(table, LAST_NAMES, "Last name", path)
    if table.columns("name") and any(first.values()) != any(last.values()):
        # Beside only one part of a name, "Name" is the other part.
        first, last = (first, whole) if any(first.values()) else (whole, last)
        if not any(first[n] in last[n] or last[n] in first[n] for n in whole if whole[n]):
            whole = dict.fromkeys(whole, "")
    return {n: whole[n] or f"{first[n]} {last[n]}".strip() for n in table.rows}


def _id(text: str, where: str) -> str:
    """Without what keeps a cell from becoming a number, or what a number's format adds."""
    if re.fullmatch(r"#(N/A|.*[!?]|#+)", text):
        raise BadFileError(f"{where}: {text} is a spreadsheet's error, not an ID. Correct it.")
    text = re.sub(r'^="(.*)"$', r"\1", text).lstrip("'#")
    if ROUNDED.fullmatch(text):
        raise BadFileError(
            f"{where}: a spreadsheet has rounded the ID to {text}. Export the roster again, and "
            "either do not save it from the spreadsheet or import that column as text."
        )
    number = FORMATTED.fullmatch(text)
    return re.sub(r"\D", "", number[1]) if number else text
