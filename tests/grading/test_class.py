"""A class, marked from end to end. Where the verdicts are not the point, the judge is a mock."""

import csv
import json
import shutil

import pytest

from gpulab import project
from gpulab.cells.starters import starter_cells
from gpulab.cli import main
from gpulab.errors import UnavailableError
from gpulab.grading.job import Verdict
from gpulab.machine import cpu

WRONG = ("] = sum;", "] = -sum;")
PASSED = Verdict("passed", ran_on="cpu")


def distinct(course, n):
    return course.cells("cpu", ("float sum = 0.0f;", f"float sum = 0.0f * {n};"))


def mark(course, question, value, comment=""):
    rows = course.table("marks.csv")
    for row in (row for row in rows if question in row["question"]):
        row |= {"mark": value, "comment": comment}
    with (course.out / "marks.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def test_a_small_class(course, capsys):
    course.submit("right", course.cells("cpu"), ids=["a", "b"], answers={"1.1": "Because."})
    course.submit("wrong", course.cells("cpu", WRONG), ids=["c"], day=12)
    course.submit("blank", starter_cells("cpu").values(), ids=["x"])
    (course.inbox / "broken.zip").write_bytes(b"PK\x03\x04 cut short")
    (roster := course.root / "roster.csv").write_text("ID,Name\na,A\nb,B\nc,C\nd,D\n")
    assert course.grade("--roster", roster) == 0

    rows = course.rows()
    assert {i: (row["Score"], row["Status"]) for i, row in rows.items()} == {
        **dict.fromkeys("ab", ("6", "awaiting marking")),
        **dict.fromkeys("cx", ("0", "final")),
        "d": ("", "missing"),
        "": ("", "unreadable"),
    }
    assert "Not on the roster" in rows["x"]["Notes"] and "broken.zip" in rows[""]["Notes"]
    assert float(rows["c"]["Hours late"]) > 20 and not rows["a"]["Hours late"]
    assert "Likely cause" in course.of("wrong") and "not done" in course.of("blank")
    results = json.loads(course.of("right", "results.json"))
    assert results["score"] == results["tests"][0]["score"] == 6
    assert "score" not in results["tests"][1] and "awaiting" in results["tests"][1]["name"]
    assert "Because." in (course.out / "questions" / "1.1.html").read_text()
    assert "the reference" in (course.out / "similar.html").read_text()

    before = course.of("wrong"), course.table()
    capsys.readouterr()
    assert course.grade("--roster", roster, "--regrade") == 0
    assert "Running 2 labs" in capsys.readouterr().out
    assert (course.of("wrong"), course.table()) == before, "the same seeds give the same words"
    assert not (course.out / "changes.txt").exists()


@pytest.mark.parametrize("milestone", ["2", "final"])
def test_an_untouched_handout_scores_zero(course, milestone):
    course.set_course((project.kernels_folder().parent / "course.toml").read_text())
    assert main(["handout", str(course.inbox / "a"), "--milestone", milestone]) == 0
    assert course.grade("--milestone", milestone) == 0
    (row,) = course.table()
    assert (row["Score"], row["Status"]) == ("0", "final")


def test_a_rerun_does_only_what_is_missing(course, mock_judge):
    def flaky(job):
        if "0.0f * 2" in job.cells.texts[0] and len(jobs) <= 3:
            raise UnavailableError("The disk is full.")
        return PASSED

    jobs = mock_judge(flaky)
    for n in (1, 2, 3):
        course.submit(f"t{n}", distinct(course, n))
    course.submit("twin", distinct(course, 1))
    assert (course.grade(), len(jobs)) == (1, 3)
    row = course.rows()["t2"]
    assert (row["Score"], row["Status"], row["Lab cpu"]) == ("", *["ungraded, retry"] * 2)
    assert "score" not in json.loads(course.of("t2", "results.json"))
    assert "The disk is full" in (course.out / "index.html").read_text()

    assert (course.grade(), len(jobs)) == (0, 4)
    assert course.rows()["t2"]["Score"] == "6"
    assert "Lab cpu was ungraded, retry, and is 6" in (course.out / "changes.txt").read_text()
    assert (course.grade(), len(jobs)) == (0, 4)


def test_each_student_s_latest_submission_counts_once(course, mock_judge):
    mock_judge(lambda job: PASSED)
    course.submit("late", course.cells("cpu"), ids=["B", "007"], day=5, team="Renamed")
    course.submit("old", ids=["7", "b"], day=2)
    course.submit("split", ids=["c", "d"], day=1)
    course.submit("alone", course.cells("cpu"), ids=["d"], day=3)
    shutil.copy(course.inbox / "late.zip", course.inbox / "late (1).zip")
    course.grade()
    assert sorted((row["Student ID"], row["Team"], row["Score"]) for row in course.table()) == [
        ("007", "Renamed", "6"),
        ("B", "Renamed", "6"),
        ("c", "split", "0"),
        ("d", "alone", "6"),
    ]
    assert "later submission" in course.rows()["c"]["Notes"]


def test_teams_with_no_ids_are_kept_apart(course, mock_judge):
    mock_judge(lambda job: PASSED)
    for name in ("one", "two"):
        (course.inbox / name).mkdir()
        (course.inbox / name / "a.ipynb").write_text('{"cells": []}')
    course.submit("three", ids=["n/a"])
    course.submit("four", ids=["TBD"])
    course.grade()
    assert sorted(row["Team"] for row in course.table()) == ["four", "one", "three", "two"]


def test_a_late_submission_joins_the_class_unless_it_is_to_be_alone(course, mock_judge):
    mock_judge(lambda job: PASSED)
    course.submit("a")
    course.grade()
    late = course.submit("b")
    course.grade(given=[late])
    assert set(course.rows()) == {"a", "b"} and not (course.out / "results.json").exists()
    course.grade("--only", given=[late])
    assert set(course.rows()) == {"b"} and len(list(course.out.glob("teams/*"))) == 1
    assert (course.out / "results.json").read_text() == course.of("b", "results.json")


def test_marks_are_merged_and_kept_while_the_answer_is_unchanged(course, mock_judge):
    mock_judge(lambda job: PASSED)
    course.submit("a", course.cells("cpu"), answers={"1.1": "One.", "1.2": "Two."})
    course.grade()
    worth = json.loads(course.of("a", "results.json"))["tests"][3]["max_score"]
    mark(course, "1.", "7,5", "Well argued.")
    course.grade()
    assert float(course.rows()["a"]["Score"]) == pytest.approx(6 + 1.5 * worth, abs=0.01)
    assert course.rows()["a"]["Status"] == "final" and "Well argued." in course.of("a")

    course.submit("a2", course.cells("cpu"), ["a"], {"1.1": " One.", "1.2": "Too."}, 2, "a")
    course.grade()
    assert float(course.rows()["a"]["Score"]) == pytest.approx(6 + 0.75 * worth, abs=0.01)
    assert "changed since it was marked" in course.of("a")


def test_a_mark_stays_with_its_answer_when_a_partner_joins(course, mock_judge):
    course.submit("alone", ids=["a"], answers={"1.1": "One."})
    course.submit("other", ids=["c"], answers={"1.1": "One."})
    course.grade(given=[course.inbox / "alone.zip"])
    mark(course, "1.1", "10")
    course.submit("pair", ids=["a", "b"], answers={"1.1": "One."}, day=2)
    for _ in range(2):
        course.grade()
        assert [row["Status"] for row in course.table()] == ["final", "final", "awaiting marking"]


def test_the_folder_remembers_its_milestone_roster_aliases_and_refusals(course, mock_judge):
    course.set_course("[[milestone]]\nlabs = { cpu = 10 }\n[[milestone]]\nlabs = { naive = 5 }")
    (course.inbox / "broken.zip").write_bytes(b"PK\x03\x04")
    (roster := course.root / "roster.csv").write_text("ID,Name\na,A\nb,B\n")
    course.grade("--roster", roster, "--aliases", "--milestone", "1")
    course.grade(given=[course.submit("a")])
    assert [row["Status"] for row in course.table()] == ["final", "missing", "unreadable"]
    assert course.rows()["a"]["Out of"] == "10" and "leaderboard you are" in course.of("a")


def test_a_plain_rerun_finishes_an_interrupted_regrade(course, mock_judge, monkeypatch):
    def stopping(job):
        if len(jobs) == 5:
            raise KeyboardInterrupt
        return PASSED

    monkeypatch.setattr(cpu, "cores", lambda: 1)
    jobs = mock_judge(stopping)
    for n in range(3):
        course.submit(f"t{n}", distinct(course, n))
    assert [course.grade(), course.grade("--regrade"), course.grade()] == [0, 130, 0]
    assert len(jobs) == 3 + 2 + 2


def test_a_changed_rubric_is_shown_and_needs_no_new_run(course, mock_judge):
    jobs = mock_judge(lambda job: PASSED)
    course.submit("a", course.cells("cpu"))
    course.grade()
    course.set_course("[[milestone]]\nlabs = { cpu = 20 }")
    course.grade()
    changes = (course.out / "changes.txt").read_text()
    assert "The rubric changed" in changes and "was 6 (passed), and is 12" in changes
    assert len(jobs) == 1


def test_student_text_stays_text(course, mock_judge):
    mock_judge(lambda job: Verdict("passed", notes=("<script>0",)))
    attack = "<script>alert(1)</script><img src=x onerror=alert(1)>"
    code = course.cells("cpu", ("// The", f"// {attack}"))
    course.submit(
        "a", code, ["@SUM(1)"], {"1.1": f"=1+1 {attack} `{attack}`"}, team=f"=cmd() ../{attack}"
    )
    course.grade()
    pages = [page.read_text() for page in course.out.rglob("*.html")]
    assert sum("&lt;script&gt;" in page for page in pages) >= 3
    assert not any("<script" in page or "<img src=x" in page for page in pages)
    cells = [c for f in ("gradebook.csv", "marks.csv") for r in course.table(f) for c in r.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-"))]


def test_unclear_cells_cost_only_their_lab_and_say_why(course, mock_judge):
    jobs = mock_judge(lambda job: PASSED)
    course.set_course("[[milestone]]\nlabs = { cpu = 10, simd = 10 }")
    course.submit("a", [*distinct(course, 1), *distinct(course, 2), *course.cells("simd")])
    course.submit("b", [*reversed(course.cells("simd")), *course.cells("simd")])
    course.grade()
    assert "Two cells of mine.ipynb define loops" in course.of("a")
    assert [row["Lab simd"] for row in course.table()] == ["6", "6"] and len(jobs) == 1


def test_it_overwrites_no_folder_but_its_own(course, capsys):
    course.submit("a")
    course.out.mkdir()
    (course.out / "index.html").write_text("mine")
    assert course.grade() == 2
    assert "Give --out a new folder" in capsys.readouterr().err


def test_a_record_of_a_later_format_is_refused(course, capsys):
    course.submit("a")
    course.grade()
    record = course.out / "record" / "class.json"
    record.write_text(record.read_text().replace('"version": 1', '"version": 2'))
    assert course.grade() == 2
    assert "format version 2" in capsys.readouterr().err
