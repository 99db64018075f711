import csv
import re

import pytest

from gpulab.errors import BadFileError, UnavailableError
from gpulab.grading.sheets import parse_number, read_table, write_table

CLEAN = 'id,name\n1,"A, é"\n2,B\n'
FORMULAS = ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "'=1", '"=1', "\ufeff=1"]


@pytest.fixture
def read(tmp_path):
    def saved(content):
        if content is not None:
            raw = content.encode() if isinstance(content, str) else content
            (tmp_path / "t.csv").write_bytes(raw)
        return read_table(tmp_path / "t.csv", lambda headings: "id" in headings, "an ID")

    return saved


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r") + "\x1a",
        CLEAN.replace("é", "e\u0301"),
        "sep=;\nid;name\n1;A, é\n2;B",
        "sep=:\nid:name\n1:A, é\n2:B",
        "ID\tName:\n1\tA, é\n2\tB\n",
        'Spring, "GPU;;\nID;;\n;;\nName;Extra;ID\nA, é;x;1\n;;\n\nB;;2\n',
        '"id" , "name"\n"1" , "A, é" \n 2 , B,,\n',
        'id,name,note\n1,"A, é"\nid,name,note\n2,B,"two\nlines"\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    table = read(content)
    [ids], [names] = table.columns("id"), table.columns("name")
    assert [(row[ids], row[names]) for row in table.rows.values()] == [("1", "A, é"), ("2", "B")]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    assert list(read('sep=,\nTitle\nid,name\n1,"two\nlines"\n\n2,B\n').rows) == [3, 5]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "Cannot read"),
        (b"PK\x03\x04\0\0", "save it as CSV"),
        (b"\xd0\xcf\x11\xe0\0", "save it as CSV"),
        ("", "no row of headings with an ID"),
        ('id,name\n1,"A\n2,B\n', "row 2: a quotation mark is not closed"),
        ("id,name\n1,A\n2,B, C\n", "row 3: there are more cells than the 2 headings"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, words):
    with pytest.raises(BadFileError, match=words):
        read(content)


def test_numbers_take_a_point_or_a_comma():
    assert list(map(parse_number, ["7.5", " 7,5", "７.５", "75e-1"])) == [7.5] * 4
    assert set(map(parse_number, ["", "nan", "inf", "1_0", "1,2.5", "1e999"])) == {None}


def test_numbers_are_written_as_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["a", "é"], [[-3, 0.1 + 0.2], [None, "007"]])
    assert (tmp_path / "t.csv").read_bytes() == "\ufeffa,é\r\n-3,0.3\r\n,007\r\n".encode()


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_formula_can_start_whichever_delimiter_the_spreadsheet_expects(tmp_path, delimiter):
    texts = [before + formula for formula in FORMULAS for before in ("", "a;", "a\t", "a\n", "a,")]
    write_table(tmp_path / "t.csv", ["id", "=x"], enumerate(texts))
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as stream:
        cells = [cell for row in csv.reader(stream, delimiter=delimiter) for cell in row]
    assert len(cells) > len(texts) and not any(re.match(r'[\s"]*[-=+@＝]', c) for c in cells)


def test_guarded_text_comes_back_as_it_was(tmp_path, read):
    texts = ["=1", "'=1", "'quoted'", "- one\n- two", 'a; "=b"', "x - y"]
    write_table(tmp_path / "t.csv", ["id", "text"], enumerate(texts))
    assert [text for _, text in read(None).rows.values()] == texts


def test_a_failed_write_is_the_machines_fault(tmp_path):
    (tmp_path / "t.csv").mkdir()
    with pytest.raises(UnavailableError, match="Cannot write"):
        write_table(tmp_path / "t.csv", ["id"], [])
