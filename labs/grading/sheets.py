"""Tables as CSV: read however a spreadsheet saved them, and written so that text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpulab.errors import BadFileError, UnavailableError
from gpulab.files import decode, write_atomically

Value = str | int | float | None

DELIMITERS = ",;\t|"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .ods and .numbers; .xls
INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))
# A spreadsheet that expects another delimiter begins a cell after each of these, quotes or not.
CELL_START = r"(^|[;\t\n])"
FORMULA = r"""(?=(?:['"]|[^\S\t\n])*[-=+@－＝＋＠])"""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: dict[int, list[str]]  # by the number that a spreadsheet shows, each as wide as the header

    def columns(self, *headings: str) -> list[int]:
        return [i for i, text in enumerate(self.header) if plain_heading(text) in headings]


def plain_heading(text: str) -> str:
    """The same for "Student ID", "student_id" and "StudentID:"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def parse_number(text: str) -> float | None:
    """With a decimal point or a decimal comma."""
    plain = unicodedata.normalize("NFKC", text).strip().replace(",", ".").replace("−", "-")
    return float(plain) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", plain) else None


def read_table(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Table:
    """`is_header` knows the row of headings by their plain forms; `wanted` says it in words."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise BadFileError(f"Cannot read {path}: {error.strerror}.") from None
    if raw.startswith(WORKBOOKS):
        raise BadFileError(f"{path} is a workbook. In the spreadsheet, save it as CSV UTF-8.")
    text = decode(raw, str(path)).translate(INVISIBLE)
    delimiters = DELIMITERS
    if hint := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):
        text, delimiters = text[hint.end() :], hint[1] + DELIMITERS
    headers = [found for mark in delimiters for found in _headers(text, mark, is_header)]
    if not headers:
        raise BadFileError(f"{path} has no row of headings with {wanted}.")
    # A title can pass for the headings of a table of one column.
    _, start, delimiter = min(headers, key=lambda found: (found[0] < 2, found[1], -found[0]))
    records = _records(text, delimiter, start, path)
    return _table(records.pop(start), records, path)


def _headers(
    text: str, delimiter: str, is_header: Callable[[set[str]], bool]
) -> Iterator[tuple[int, int, str]]:
    """Each line that could be the headings: how many it has, where it is, and the delimiter."""
    for number, line in enumerate(text.split("\n"), 1):
        headings = set(map(plain_heading, line.split(delimiter))) - {""}
        if is_header(headings):
            yield len(headings), number, delimiter
            if len(headings) > 1:
                return


def _records(text: str, delimiter: str, start: int, path: Path) -> dict[int, list[str]]:
    body = text.split("\n", start - 1)[-1]
    unpadded = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', body, flags=re.MULTILINE)
    for attempt in (body, unpadded):
        records: dict[int, list[str]] = {}
        # Unless it is strict, a quote that is never closed swallows the rows after it.
        reader = csv.reader(
            io.StringIO(attempt), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            for number, cells in enumerate(reader, start):
                records[number] = [_as_typed(cell) for cell in cells]
        except csv.Error:
            continue
        return records
    raise BadFileError(
        f"{path}, row {start + len(records)}: a quotation mark is not closed. Put the whole cell "
        'in quotes, and write "" for a quote inside it.'
    )


def _table(header: list[str], records: dict[int, list[str]], path: Path) -> Table:
    rows, width = {}, len(header)
    for number, cells in records.items():
        if any(cells[width:]):
            raise BadFileError(
                f"{path}, row {number}: there are more cells than the {width} headings. "
                'Put a cell that holds a comma in quotes, as in "7,5", or add a heading.'
            )
        cells = (cells + [""] * width)[:width]
        if any(cells) and cells != header:
            rows[number] = cells
    return Table(header, rows)


def _as_typed(cell: str) -> str:
    return unicodedata.normalize("NFC", re.sub(f"{CELL_START}'{FORMULA}", r"\1", cell)).strip()


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    """Text that could start a formula gets an apostrophe, which `read_table` takes off again."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_written, header))
    writer.writerows(map(_written, row) for row in rows)
    try:
        # Excel takes a file with no byte-order mark to be in the local code page.
        write_atomically(path, text.getvalue().encode("utf-8-sig", errors="replace"))
    except OSError as error:
        raise UnavailableError(
            f"Cannot write {path}: {error.strerror}. If a spreadsheet has it open, close it."
        ) from None


def _written(value: Value) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
    text = re.sub(r"[\0-\x08\x0b-\x1f]", "", re.sub(r"\r\n?", "\n", value)).translate(INVISIBLE)
    return re.sub(CELL_START + FORMULA, r"\1'", text)
