import csv
from contextlib import suppress

import pytest

from gpulab.errors import BadFileError
from gpulab.grading.marks import Mark, MarksSheet, Row, row_key

KEY = "key (gpulab-marks 1)"
ROWS = [
    Row("007", "2.1", "12e456", "=1+1, because\nof é"),
    Row("007", "2.10", "12e456", "word " * 500),
    Row("ab12+cd34", "2.1", "00ff", "Another."),
]
CHANGED = ROWS[0]._replace(answer_digest="abcd", answer="Better.")
UNMARKED = Mark(None, "")


@pytest.fixture
def path(tmp_path):
    MarksSheet(tmp_path / "marks.csv").write(ROWS, 10)
    return tmp_path / "marks.csv"


def load(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as stream:
        headings = dict.fromkeys(heading for row in rows for heading in row)
        writer = csv.DictWriter(stream, headings, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def fill(path, index, **cells):
    rows = load(path)
    rows[index] |= cells
    save(path, rows)


def test_a_new_sheet_has_a_row_for_each_answer(path):
    rows = load(path)
    assert [row[KEY] for row in rows] == list(map(row_key, ROWS))
    assert list(rows[0].values())[:7] == ["Q2.1", "007", "'=1+1, because of é", "", "10", "", ""]
    assert len(rows[1]["answer"]) == 200
    assert [MarksSheet(path).mark(row) for row in ROWS] == [UNMARKED] * 3


def test_keys_never_change():
    assert row_key(Row("7", "2.10", "ab", "")) == "key-64ce7874fab8-fb8e20fc2e4c3f24"


@pytest.mark.parametrize("mark", ["7.5", "7,5", "7.5/10", "3 / 4", "75%", "75,0 %", "15 out of 20"])
def test_marks_are_understood_and_written_back_as_numbers(path, mark):
    fill(path, 0, mark=mark, comment="- Why?\n- Units")
    MarksSheet(path).write(ROWS, 10)
    assert load(path)[0]["mark"] == "7.5"
    marks = [MarksSheet(path).mark(row) for row in ROWS]
    assert marks == [Mark(0.75, "- Why?\n- Units"), UNMARKED, UNMARKED]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        *(({"mark": mark}, "out of range") for mark in ("11", "-1", "101%", "11/10")),
        *(({"mark": mark}, "not a number") for mark in ("good", "nan", "1/0", "7 or 8")),
        *(
            ({"mark": mark}, "is a date")
            for mark in ("10-Jul", "07. Mai", "Jul-10", "7/10/2027", "2027-07-10", "46578")
        ),
        ({"mark": "5", "out of": ""}, '"out of" must be a number'),
        ({"mark": "5", KEY: ""}, "the key is missing"),
        ({KEY: "key-12"}, "the key is missing, changed"),
    ],
)
def test_a_bad_row_is_named(path, cells, words):
    fill(path, 1, **cells)
    with pytest.raises(BadFileError, match=f"marks.csv, row 3: .*{words}"):
        MarksSheet(path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("marks 1", "marks 2", "version 2 of gpulab-marks"),
        ("out of", "maximum", 'no column headed "out of"'),
        ("comment", "remark", 'no column headed "comment"'),
        ("status", "Mark", '2 columns headed "mark"'),
        ("Another.,", "Another.,7,5", "row 4: there are more cells"),
    ],
)
def test_a_damaged_sheet_is_named_and_left_alone(path, old, new, words):
    sheet = MarksSheet(path)
    path.write_bytes(damaged := path.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(BadFileError, match=words):
        sheet.write(ROWS, 10)
    assert path.read_bytes() == damaged


@pytest.mark.parametrize(("delimiter", "encoding"), [(";", "cp1252"), ("\t", "utf-16")])
def test_marks_survive_a_spreadsheet(path, delimiter, encoding):
    rows = load(path)
    for row, mark in zip(rows, ("0", "2.5", "10"), strict=True):
        row["mark"] = mark
        for heading, cell in row.items():
            with suppress(ValueError):
                row[heading] = f"{float(cell):g}".replace(".", ",")
    save(path, [dict(reversed(row.items())) for row in reversed(rows)], delimiter, encoding)
    assert [MarksSheet(path).mark(row).share for row in ROWS] == [0, 0.25, 1]


def test_two_rows_for_one_answer_must_agree(path):
    rows = load(path)
    first = rows[0] | {"mark": "5", "comment": "One."}
    save(path, [first, *rows, first | {"mark": "50%", "comment": "Two."}])
    assert MarksSheet(path).mark(ROWS[0]) == Mark(0.5, "One.\nTwo.")
    save(path, [first, *rows, first | {"mark": "6"}])
    with pytest.raises(BadFileError, match="rows 2 and 6: one answer has two different marks"):
        MarksSheet(path)


def test_a_mark_is_kept_aside_and_counts_again_when_its_answer_comes_back(path):
    fill(path, 0, mark="0", comment="No.")
    fill(path, 2, mark="9")
    sheet = MarksSheet(path)
    assert sheet.mark(CHANGED) == UNMARKED
    assert [sheet.was_marked_before(row) for row in (CHANGED, *ROWS)] == [True, False, False, False]
    sheet.write([CHANGED], 10)
    assert [(row["mark"], row["status"]) for row in load(path)] == [
        ("", "changed since it was marked"),
        ("0", "not current: the answer has changed"),
        ("9", "not current: not in this run"),
    ]
    MarksSheet(path).write(ROWS, 10)
    assert [row["status"] for row in load(path)] == [""] * 3
    assert [MarksSheet(path).mark(row) for row in ROWS] == [(0, "No."), UNMARKED, (0.9, "")]


def test_a_marked_row_keeps_its_own_out_of(path):
    fill(path, 0, mark="1/3")
    before = MarksSheet(path).mark(ROWS[0])
    MarksSheet(path).write(ROWS, 4)
    assert [row["out of"] for row in load(path)] == ["10", "4", "4"]
    assert MarksSheet(path).mark(ROWS[0]) == before == (pytest.approx(1 / 3), "")


def test_the_markers_own_columns_and_rows_are_kept(path):
    fill(path, 1, Marker="TA 2", Late="-1", Unused="")
    save(path, [*load(path), {"question": "Total", "mark": "123"}])
    for _ in range(2):
        MarksSheet(path).write(ROWS[:1], 10)
    _, kept, total = load(path)
    assert (kept["Marker"], kept["Late"], kept["Unused"]) == ("TA 2", "-1", "")
    assert (total["question"], total["mark"]) == ("Total", "123")


def test_what_the_marker_saves_during_a_run_is_merged(path):
    for index in range(3):
        fill(path, index, mark="1")
    sheet = MarksSheet(path)

    def slow_rows():
        yield from ROWS
        first, second, _ = load(path)
        save(path, [first | {"mark": "8"}, second | {"mark": ""}])

    sheet.write(slow_rows(), 10)
    for reader in (sheet, MarksSheet(path)):
        assert [reader.mark(row).share for row in ROWS] == [0.8, None, 0.1]
