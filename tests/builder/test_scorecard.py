"""The scorecard, from a small book whose cells are run in this process and then kept."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

import gpulab
from gpulab import lesson
from gpulab.builder import executed
from gpulab.builder.contents import Book
from gpulab.builder.journal import read_journal
from gpulab.builder.notebooks import read_source
from gpulab.builder.staging import stage
from gpulab.cells.notebook_files import read_notebook
from gpulab.cells.notebooks import find_cells
from gpulab.cells.solution import execute
from gpulab.cells.starters import starter_cells
from gpulab.cells.sync import reference_cells
from gpulab.cells.syntax import module_cell
from gpulab.coursework.answers import UNANSWERED
from gpulab.coursework.team import BLANK
from gpulab.handout.manifest import Handout, Manifest
from gpulab.measure.evidence import Evidence, code_digest
from gpulab.network.architecture import FALL_2019

CHECKOUT = Path(__file__).parents[2]
COURSE = """
[[milestone]]
name = "1"
title = "First <steps>"
due = 2027-02-05 17:00:00-06:00
labs = { naive = 10 }
questions = { "S.1" = 2 }
speed = 5
[speed]
thresholds = [{ speed_up = 0.2, share = 0.4 }, { speed_up = 1, share = 0.8 }]
"""
NAIVE = list(reference_cells("naive").values())
QUESTIONS = [
    *("md:**Question 2.1.** Why?", "md:**Answer 2.1.** Because."),
    *("md:**Question 2.2.** How?", f"md:**Answer 2.2.**\n\n{UNANSWERED}"),
]
CHAPTER = "02-naive"


@pytest.fixture
def course(new_course, monkeypatch):
    course = new_course({CHAPTER: [*NAIVE, *QUESTIONS], "summary": ["md:**Question S.1.** So?"]})
    course.write("index", [f"md:{BLANK}", "from gpulab import lesson\n\nlesson.scorecard()"])
    (course.root / "course.toml").write_text(COURSE)
    monkeypatch.chdir(course.root / "book")
    return course


def keep(course, *evidence):
    """As a build of the chapter would."""
    book = Book.read(course.root)
    page = book.chapters[1]
    executed.save(page, read_source(page.source), executed.Basis(), evidence)


def shown(course, kind="check", origin="measured", **fields):
    """Evidence about the lab as it is saved now."""
    cells = find_cells("naive", [read_notebook(course.source(CHAPTER))])
    fields = {"machine": "GPU A", "date": "2027-01-01"} | fields
    return Evidence("naive", code_digest(cells, FALL_2019), kind, origin, **fields)


def cudnn(course, **fields):
    timed = shown(course, "benchmark", **{"seconds": 0.010, "images": 10_000} | fields)
    return replace(timed, lab="cudnn", code=code_digest(None, FALL_2019))


def row(html=None, index=0):
    page = BeautifulSoup(html or lesson.scorecard()._repr_html_(), "html.parser")
    found = page.select(".score tbody tr")[index]
    cells = {cell["data-label"]: cell.get_text(" ") for cell in found.select("td")}
    return cells | {"link": found.a and found.a["href"]}


def test_only_the_saved_lab_with_its_defaults_is_evidence(course, monkeypatch, tmp_path, no_gpu):
    source, launcher = NAIVE
    broken = source.replace(" --lab naive", "").replace("+=", "=")
    check = 'gpulab.check(forward, lab="naive")'
    cells = [
        *(broken, launcher, check),
        *(source, check),
        'gpulab.check(lambda y, x, k: forward(y, x, k), lab="naive")',
        'gpulab.benchmark(forward, lab="naive", block_h=8)',
        'gpulab.benchmark(forward, lab="naive", images=7)',
        'gpulab.benchmark(forward, lab="naive", block_h=16)',
        'gpulab.benchmark("cudnn")',
    ]
    course.write(CHAPTER, [*cells, *QUESTIONS])
    monkeypatch.setenv("GPULAB_JOURNAL", str(tmp_path / "journal"))
    names = {"gpulab": gpulab}
    for number, text in enumerate(cells):
        if cell := module_cell(text):
            names[cell.name] = cell.module
        else:
            execute(text + "\n", f"cell {number}", names)

    figures = read_journal(tmp_path / "journal")
    assert figures[0].passed is False
    assert [bool(f.evidence) for f in figures] == [False, True, False, False, False, True, True]
    keep(course, *(figure.evidence for figure in figures if figure.evidence))
    assert row()["Correctness"].startswith("Passed on the emulator only")
    assert "cuDNN's speed" in row()["Speed"] and "earns nothing" in row()["Speed"]
    assert "you have not timed a correct kernel" in repr(lesson.scorecard())


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "Passed on GPU A, 2027-01-01"),
        ({"origin": "stored"}, "Passed on GPU A, 2027-01-01"),
        ({"origin": "emulated", "emulated": True}, "Passed on the emulator only"),
        ({"origin": "shipped"}, "Only gpulab's recording, which earns nothing"),
        ({"origin": "refused", "finding": "compile: <b>"}, "Failed compile: <b>"),
        ({"origin": "unmeasured", "reason": "No compiler."}, "Could not be run No compiler."),
    ],
)
def test_correctness_says_what_ran_the_code(course, fields, words):
    keep(course, shown(course, **fields))
    assert (row()["Correctness"], row()["Speed"]) == (words, "Not measured")


@pytest.mark.parametrize("kind", ["sanitizer", "benchmark"])
def test_a_later_finding_overrules_a_passed_check(course, kind):
    timed = shown(course, "benchmark", seconds=0.02)
    keep(course, shown(course), timed, shown(course, kind, finding="race: on tile"))
    assert (row()["Correctness"], row()["Speed"]) == ("Failed race: on tile", "Not measured")


@pytest.mark.parametrize(
    ("baseline", "against"),
    [({}, ", 0.500× cuDNN's speed"), ({"machine": "GPU B"}, ""), ({"images": 2_000}, "")],
)
def test_speed_is_against_cudnn_on_the_same_gpu_and_batch(course, baseline, against):
    timed = shown(course, "benchmark", seconds=0.020, images=10_000)
    recorded = replace(timed, origin="shipped", seconds=0.001, date="2028-01-01")
    keep(course, shown(course), recorded, timed, cudnn(course, **baseline))
    assert row()["Speed"] == f"20.0 ms{against} 10,000 images on GPU A"
    assert ("That would earn 40%" in repr(lesson.scorecard())) == bool(against)


@pytest.mark.parametrize("change", ["kernel", "network"])
def test_figures_are_never_shown_for_other_code(course, change):
    keep(course, shown(course), shown(course, "benchmark", seconds=0.02))
    if change == "kernel":
        course.write(CHAPTER, [NAIVE[0] + "\n// edited", NAIVE[1], *QUESTIONS])
    else:
        (course.root / "course.toml").write_text(f'network = "fall2020"\n{COURSE}')
    assert (row()["Correctness"], row()["Speed"]) == (
        "Changed since the last build",
        "Not measured",
    )


def test_an_untouched_lab_is_not_done_and_the_course_is_laid_out(course):
    course.write(CHAPTER, [*starter_cells("naive").values(), *QUESTIONS])
    assert row() == {
        "Correctness": "Not done",
        "Speed": "Not measured",
        "Questions": "1 of 2 awaiting marking",
        "Next": "Write the lab cells, and save.",
        "link": "02-naive.ipynb",
    }
    assert (row(index=1)["Questions"], row(index=1)["Next"]) == ("0 of 1", "Answer S.1.")
    text = BeautifulSoup(lesson.scorecard()._repr_html_(), "html.parser").text
    assert "Milestone 1: First <steps> (17 points, due 5 February 2027, 17:00 UTC-06:00)" in text
    assert "40% at 0.2× and 80% at 1×" in text
    assert "lacks the team's name and its members" in text


def staged(course, name):
    folder = course.root / "staged"
    shutil.rmtree(folder, ignore_errors=True)
    stage(Book.read(course.root), folder)
    return nbformat.read(folder / "book" / f"{name}.ipynb", 4).cells


def test_each_rendering_counts_the_answers_afresh_and_boxes_their_continuations(course):
    keep(course, shown(course))
    before = row(staged(course, "index")[2].outputs[0].data["text/html"])
    assert (before["Next"], before["link"]) == ("Answer 2.2.", "02-naive.html")
    assert ">not answered<" in staged(course, CHAPTER)[-1].source

    course.write(CHAPTER, [*NAIVE, *QUESTIONS, "md:In the next cell.", "md:## Remember"])
    after = row(staged(course, "index")[2].outputs[0].data["text/html"])
    assert (after["Questions"], after["Next"]) == ("2 of 2 awaiting marking", "Ready to submit.")
    box, taken, heading = (cell.source for cell in staged(course, CHAPTER)[-3:])
    assert ">awaiting marking<" in box and "In the next cell.\n:::" in box
    assert UNANSWERED not in box
    assert (taken, heading) == ("", "## Remember")


def test_a_lesson_after_an_answer_stays_out_of_its_box(course):
    cells = read_notebook(CHECKOUT / "book" / "02-naive-kernel.ipynb").cells
    prose = next(c.text for c in cells if not c.is_code and c.text[0].isalpha())
    course.write(CHAPTER, [*NAIVE, *QUESTIONS, f"md:{prose}"])
    assert staged(course, CHAPTER)[-1].source == prose
    assert row()["Questions"].startswith("1 of 2")


def test_in_a_handout_the_lessons_are_those_that_were_handed_out(course):
    own_lesson = "The instructor's own paragraph."
    course.write(CHAPTER, [*NAIVE, *QUESTIONS, f"md:{own_lesson}"])
    handout = Handout(("1",), {f"book/{CHAPTER}.ipynb": course.source(CHAPTER).read_bytes()})
    (course.root / "handout.json").write_text(Manifest().after(handout).dumps())
    assert row()["Questions"].startswith("1 of 2")
    course.write(CHAPTER, [*NAIVE, *QUESTIONS, "md:In the next cell.", f"md:{own_lesson}"])
    assert row()["Questions"].startswith("2 of 2")
    assert staged(course, CHAPTER)[-1].source == own_lesson


@pytest.mark.parametrize(
    ("file", "content", "correctness", "words"),
    [
        ("course.toml", None, "Passed", "Milestones and points are unknown"),
        ("course.toml", "labs = {", "Passed", "course.toml is not valid TOML"),
        ("_toc.yml", "root: [", "Passed", "_toc.yml is not valid YAML"),
        (f"book/{CHAPTER}.ipynb", '{"cells": [', "No readable notebook", "is truncated"),
        ("book/summary.ipynb", None, "Passed", "Restore question S.1"),
        (f"_build/executed/book/{CHAPTER}.ipynb", None, "Not built yet", "Run `gpulab build`"),
        (f"_build/executed/book/{CHAPTER}.ipynb", "[]", "Not checked", "Copy it again"),
    ],
)
def test_it_survives_a_lost_or_damaged_file(course, file, content, correctness, words):
    keep(course, shown(course))
    path = course.root / file
    path.unlink() if content is None else path.write_text(content)
    assert row()["Correctness"].startswith(correctness)
    assert words in repr(lesson.scorecard())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_page_reads_as_the_marker_reads_it_however_it_was_saved(course, encoding):
    course.write(CHAPTER, [*NAIVE, "md:**Question 2.1.** Why?", "md:**Answer 2.1.** Naïve."])
    keep(course, shown(course))
    path = course.source(CHAPTER)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert row()["Next"] == "Ready to submit."
    assert "Naïve." in staged(course, CHAPTER)[-1].source


def test_a_failing_cell_a_second_copy_and_a_newer_format_are_named(course):
    keep(course)
    copy = json.loads(course.executed(CHAPTER).read_text())
    error = {"output_type": "error", "ename": "NameError", "evalue": "x", "traceback": []}
    copy["cells"][2]["outputs"] = [error]
    course.executed(CHAPTER).write_text(json.dumps(copy))
    assert row()["Correctness"] == "Not checked Cell 3: NameError: x"

    copy["metadata"]["gpulab"]["version"] = executed.VERSION + 1
    course.executed(CHAPTER).write_text(json.dumps(copy))
    assert "Upgrade gpulab" in row()["Correctness"]

    course.write(f"{CHAPTER}-Copy1", [NAIVE[0] + "\n// edited", NAIVE[1]])
    assert "Copy1.ipynb have different versions" in row()["Next"]
    assert row()["link"] == "02-naive.ipynb"


def test_the_front_page_has_a_blank_team_cell_and_a_scorecard_with_no_input():
    cells = nbformat.read(CHECKOUT / "book" / "index.ipynb", 4).cells
    assert [cell.source for cell in cells].count(BLANK) == 1
    (card,) = (cell for cell in cells if cell.source.endswith("lesson.scorecard()"))
    assert card.metadata.tags == ["remove-input"]
