from datetime import UTC, datetime
from pathlib import Path

import pytest

from gpulab.catalog.labs import find_lab
from gpulab.cells.notebook_files import read_notebook
from gpulab.coursework.course_file import read_course
from gpulab.coursework.rubric import rubric_of
from gpulab.errors import BadFileError, UsageError

CHECKOUT = Path(__file__).parents[2]
TEXT = (CHECKOUT / "course.toml").read_text()
BOOK = [read_notebook(path) for path in sorted(CHECKOUT.glob("book/*.ipynb"))]


@pytest.fixture
def read(tmp_path):
    def edited(old="", new="", text=TEXT, encoding="utf-8"):
        assert old in text
        (tmp_path / "course.toml").write_bytes(text.replace(old, new).encode(encoding))
        return read_course(tmp_path / "course.toml")

    return edited


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("old", "new"), [("\n", "\r\n"), ('"', "”"), (" = ", "\xa0=\t"), ('"S.1"', "S.1")]
)
def test_it_reads_the_same_however_it_was_saved(read, old, new, encoding):
    assert read(old, new, encoding=encoding) == read()


def test_a_quoted_version_is_not_taken_for_a_newer_one(read):
    assert read("version = 1", 'version = "1"') == read()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("naive = 10", "niave = 10", "milestone 2, labs: there is no lab 'niave'. Did you mean"),
        ("naive = 10", "naive = -1", "naive is -1; it must be a number of 0 or more"),
        ("naive = 10", "cpu = 10", "lab cpu is there twice"),
        ("share = 0.6\n", "share = 0,6\n", "decimals take a point.\n    correctness_share = 0,6"),
        ("share = 0.6\n", "share = 60\n", "from 0 to 1"),
        ("version = 1", "version = 2", "format version 2"),
        ("[[hidden]]", "[[hiden]]", "Did you mean hidden?"),
        ("K = 6", "K = 13", "hidden shape 2: a filter of K = 13 does not fit"),
        ("B = 3", "B = 30000", "Use fewer images"),
        ("# due = 2027-02-05 17:00:00-06:00", 'due = "02/05/2027"', "Write the year first"),
        ("simd = 3 }", "simd = 3 }\nspeed = 1", "no GPU lab to time"),
    ],
)
def test_a_mistake_is_named(read, old, new, words):
    with pytest.raises(BadFileError, match="course.toml") as raised:
        read(old, new)
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2027-02-05 17:00:00-06:00", (5, 23, 0, 0)),
        ("2027-02-05", (5, 23, 59, 59)),
        ('"2027-02-05 17:00"', (5, 17, 0, 0)),
    ],
)
def test_due_dates(read, written, meant):
    course = read("# due = 2027-02-05 17:00:00-06:00", f"due = {written}")
    assert course.milestones[0].due == datetime(2027, 2, *meant, tzinfo=UTC)


def test_milestones_are_cumulative(read):
    assert read().through("2").labs == ["cpu", "numpy", "simd", "naive"]
    assert read().through("10") == read().through("Final") == read()
    with pytest.raises(UsageError, match="has 1, 2, 3, 4, 5, 6, 7, 8, 9 and final"):
        read().through("11")


def test_a_lab_is_three_fifths_correctness_and_two_fifths_its_chapter_s_questions(read):
    rubric = rubric_of(read().through("2"), BOOK)
    naive, asked = rubric.labs[-1], [q for q in rubric.questions if q.milestone == "2"]
    assert (naive.points, rubric.points) == pytest.approx((6, 20))
    assert [q.points for q in asked] == pytest.approx([4 / 9] * 9)
    assert rubric_of(read().through("5"), BOOK).points == pytest.approx(100)


def test_a_question_can_be_left_out_or_given_its_own_points(read):
    course = read("naive = 10 }", 'naive = 10 }\nquestions = { "2.1" = 0, "2.2" = 3 }')
    asked = [q for q in rubric_of(course, BOOK).questions if q.milestone == "2"]
    assert [q.points for q in asked] == pytest.approx([3, *[4 / 7] * 7])
    with pytest.raises(BadFileError, match="question S.9"):
        rubric_of(read("S.1", "S.9"), BOOK)


def test_the_course_file_chooses_the_layers(read, tmp_path, monkeypatch):
    read('network = "fall2019"', 'network = "fall2020"')
    monkeypatch.chdir(tmp_path)
    lab = find_lab("tuned")
    assert [(p.C, p.M, p.H, p.K) for p in lab.timed(1, 0).values()] == [
        (1, 4, 86, 7),
        (4, 16, 40, 7),
    ]
    assert {p.K for p in lab.checks} == {7}
