"""The chapters as committed. They are executed by the build, not here."""

import json
import re
from pathlib import Path

import pytest

from gpulab import lesson
from gpulab.catalog.labs import CONVOLUTIONS
from gpulab.cells.notebooks import saved_solution
from gpulab.cells.sync import synchronise
from gpulab.display.diagrams import all_diagrams
from gpulab.machine.gpu import GENERIC
from gpulab.measure.subject import Subject

NOTEBOOKS = sorted((Path(__file__).parents[1] / "book").glob("*.ipynb"))
CHAPTERS = [path for path in NOTEBOOKS if path.name[0].isdigit()]


def cells(path):
    return json.loads(path.read_text())["cells"]


def texts(path):
    return ["".join(cell["source"]) for cell in cells(path)]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_outputs_are_committed_and_lab_cells_match_kernels(path):
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells(path))
    assert synchronise(path, write=False) == [], "run `gpulab sync`"


@pytest.mark.parametrize("lab", [lab.name for lab in CONVOLUTIONS if lab.runs_on != "python"])
def test_a_chapter_s_cells_make_the_reference_s_plan(lab):
    def digest(solution):
        subject = Subject.of(solution, lab, {})
        return subject.plan(subject.lab.checks[-1], GENERIC).digest()

    assert digest(saved_solution(lab, NOTEBOOKS)) == digest(lab)


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_has_a_lab_hints_and_an_answer_cell_for_each_question(path):
    chapter = texts(path)
    lab_cell = "# lab: " if path.stem == "13-input-pipeline" else "%%c"  # its labs are Python
    assert any("BEGIN SOLUTION" in text and text.startswith(lab_cell) for text in chapter)
    assert any("<summary>Hint 1" in text for text in chapter)
    asked = [
        (i, m[1]) for i, t in enumerate(chapter) if (m := re.search(r"\*\*Question (\S+)\*\*", t))
    ]
    assert [number for _, number in asked] == [
        f"{int(path.name[:2])}.{n}." for n in range(1, len(asked) + 1)
    ]
    assert len(asked) >= 4
    assert all(chapter[i + 1].startswith(f"**Answer {number}**") for i, number in asked)


def test_every_diagram_is_used_and_takes_its_ink_from_the_page():
    book = "\n".join(text for path in NOTEBOOKS for text in texts(path))
    assert set(re.findall(r'lesson\.draw\("([\w-]+)"\)', book)) == set(all_diagrams())
    for name in all_diagrams():
        page = lesson.draw(name)._repr_html_()
        assert re.search(r'role="img" aria-label="[^"]{30,}"', page) and "currentColor" in page
