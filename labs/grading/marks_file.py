"""The marks sheet as a file: its columns, and what a marker may type in them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpulab.errors import BadFileError
from gpulab.grading.sheets import (
    Table,
    Value,
    parse_number,
    plain_heading,
    read_table,
    write_table,
)

FORMAT, VERSION = "gpulab-marks", 1
# The key is last, so that a stray delimiter anywhere in a row displaces it and is noticed.
HEADER = (
    *("question", "team", "answer", "mark", "out of", "comment", "status"),
    f"key ({FORMAT} {VERSION})",
)
KEY_HEADING = re.compile(rf"key(?:{plain_heading(FORMAT)}(\d+))?")
KEY = re.compile(r"key-[\da-f]{12}-[\da-f]{16}")
FRACTION = re.compile(r"(.+?)(?:/|out of|of)(.+)", re.IGNORECASE)
# 10-Jul, 07. Mai, Jul-10, 7/10/27, 2027-07-10, 7月10日, or a day as Excel counts them.
DATE = re.compile(
    r"\d\d?(?:[-/]|\. ?)[^\W\d]{3,}.*|[^\W\d]{3,4}[-/.] ?\d+|\d+([-/.])\d+\1\d*( .*|T.*)?"
    r"|\d+[月월].*|[45]\d{4}"
)

Column = tuple[str, int]  # a heading, and how many before it are the same


@dataclass(frozen=True)
class Entry:
    question: str = ""
    team: str = ""
    answer: str = ""
    share: float | None = None
    out_of: float = 0
    comment: str = ""
    status: str = ""
    added: dict[Column, str] = field(default_factory=dict)  # cells of the marker's own columns

    @property
    def is_filled_in(self) -> bool:
        return self.share is not None or bool(self.comment or self.added)


@dataclass(frozen=True)
class MarksFile:
    entries: dict[str, Entry] = field(default_factory=dict)  # by key
    added: tuple[Column, ...] = ()
    remarks: tuple[tuple[list[str], dict[Column, str]], ...] = ()  # the marker's own rows


def read_marks(path: Path) -> MarksFile:
    table = read_table(
        path,
        lambda headings: "mark" in headings and any(map(KEY_HEADING.fullmatch, headings)),
        f'"mark" and "{HEADER[-1]}". Put them back, or move the file away to start a new sheet',
    )
    own = _own_columns(table, path)
    added = {
        index: (heading, table.header[:index].count(heading))
        for index, heading in enumerate(table.header)
        if index not in own
    }
    entries: dict[str, Entry] = {}
    marked_in: dict[str, int] = {}
    remarks = []
    for number, row in table.rows.items():
        cells = ["" if index is None else row[index] for index in own]
        question, team, answer, mark, out_of, comment, status, key = cells
        extra = {column: row[index] for index, column in added.items() if row[index]}
        where, key = f"{path}, row {number}", key.lower()
        if not KEY.fullmatch(key):
            if key or (team and (question or answer)) or KEY.search(" ".join(row).lower()):
                raise BadFileError(
                    f"{where}: the key is missing, changed or in the wrong column. Copy it from "
                    'the question\'s page. A cell that holds a comma needs quotes, as in "7,5".'
                )
            remarks.append((cells, extra))
            continue
        full = parse_number(out_of) or 0
        share = _share(mark, full, where) if mark else None
        entry = Entry(question, team, answer, share, full, comment, status, extra)
        if earlier := entries.get(key):
            if None not in (share, earlier.share) and share != earlier.share:
                raise BadFileError(
                    f"{path}, rows {marked_in[key]} and {number}: one answer has two different "
                    "marks. Delete one of the rows."
                )
            entry = _combined(earlier, entry)
        entries[key] = entry
        if mark:
            marked_in[key] = number
    return MarksFile(entries, tuple(column for column in added.values() if column[0]), (*remarks,))


def _own_columns(table: Table, path: Path) -> list[int | None]:
    """Where each column of HEADER is."""
    keys = [key for text in table.header if (key := KEY_HEADING.fullmatch(plain_heading(text)))]
    version = max((int(key[1]) for key in keys if key[1]), default=VERSION)
    if version != VERSION:
        raise BadFileError(
            f"{path} is version {version} of {FORMAT}, and this gpulab reads {VERSION}. "
            "Upgrade gpulab."
        )
    key_heading = max((key[0] for key in keys), key=len, default="key")
    columns: list[int | None] = []
    for heading in [*HEADER[:-1], key_heading]:
        found = table.columns(plain_heading(heading))
        if len(found) > 1:
            raise BadFileError(f'{path} has {len(found)} columns headed "{heading}". Rename one.')
        if not found and heading in ("mark", "out of", "comment", key_heading):
            raise BadFileError(f'{path} has no column headed "{heading}". Put it back.')
        columns.append(found[0] if found else None)
    return columns


def _share(mark: str, out_of: float, where: str) -> float:
    if out_of <= 0:
        raise BadFileError(f'{where}: "out of" must be a number above 0. Put it back.')
    advice = f"Type a number from 0 to {out_of:g}, or leave the cell empty."
    if DATE.fullmatch(mark):
        raise BadFileError(
            f"{where}: the mark {mark!r} is a date, which a spreadsheet makes of 7/10 or 7.5. "
            f"Format the column as numbers or as text. {advice}"
        )
    if mark.endswith("%"):
        given, full = parse_number(mark[:-1]), parse_number("100")
    elif fraction := FRACTION.fullmatch(mark):
        given, full = parse_number(fraction[1]), parse_number(fraction[2])
    else:
        given, full = parse_number(mark), out_of
    if given is None or not full:
        raise BadFileError(f"{where}: the mark {mark!r} is not a number. {advice}")
    if not 0 <= given <= full:
        raise BadFileError(f"{where}: the mark {mark!r} is out of range. {advice}")
    return round(abs(given) / full, 12)  # the same after it has been written and read again


def _combined(first: Entry, second: Entry) -> Entry:
    """Two rows for one answer, as when two markers' sheets were pasted together."""

    def both(one: str, other: str) -> str:
        return "\n".join(filter(None, dict.fromkeys([one, other])))

    return replace(
        second if first.share is None else first,
        comment=both(first.comment, second.comment),
        added={
            column: both(first.added.get(column, ""), second.added.get(column, ""))
            for column in first.added | second.added
        },
    )


def write_marks(path: Path, sheet: MarksFile) -> None:
    rows: list[tuple[Sequence[Value], dict[Column, str]]] = []
    for key, entry in sheet.entries.items():
        mark = None if entry.share is None else round(entry.share * entry.out_of, 12)
        shown = (entry.question, entry.team, entry.answer, mark, entry.out_of or None)
        rows.append(((*shown, entry.comment, entry.status, key), entry.added))
    rows += sheet.remarks
    added = dict.fromkeys([*sheet.added, *(column for _, extra in rows for column in extra)])
    write_table(
        path,
        [*HEADER, *(heading for heading, _ in added)],
        ([*cells, *(_kept(extra.get(column, "")) for column in added)] for cells, extra in rows),
    )


def _kept(cell: str) -> Value:
    """As text, a negative number would gain an apostrophe."""
    return float(cell) if re.fullmatch(r"-\d{1,9}(\.\d{1,6})?", cell) else cell
