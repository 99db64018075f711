"""Small courses on the real chapters, and submissions made of edited reference cells."""

import csv
import json
import os
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from gpulab.cells.notebooks import LabCells
from gpulab.cells.sync import reference_cells
from gpulab.cli import main
from gpulab.grading import examiner, extra_cases, judging, sandbox
from gpulab.grading.job import Job
from gpulab.machine.gpu import GENERIC

CHECKOUT = Path(__file__).parents[2]
COURSE = """
[[milestone]]
name = "1"
due = 2026-03-10
labs = { cpu = 10 }
"""


def cells_of(lab, *edits):
    texts = list(reference_cells(lab).values())
    for old, new in edits:
        assert any(old in text for text in texts), old
        texts = [text.replace(old, new, 1) for text in texts]
    return texts


class Class:
    """A course folder, its submissions and its results."""

    cells = staticmethod(cells_of)

    def __init__(self, root):
        self.root, self.inbox, self.out = root, root / "inbox", root / "out"
        self.inbox.mkdir()
        (root / "course").mkdir()
        (root / "course" / "book").symlink_to(CHECKOUT / "book")
        self.set_course(COURSE)

    def set_course(self, text):
        (self.root / "course" / "course.toml").write_text(text)

    def submit(self, file, code=(), ids=None, answers=None, day=1, team=None, extra=None):
        rows = "".join(f"| Student {i} | {i} | all |\n" for i in ids or [file])
        prose = [f"**Team name:** {team or file}\n\n{rows}"]
        prose += [f"**Answer {number}.**\n\n{text}" for number, text in (answers or {}).items()]
        cells = [{"cell_type": "code", "source": text, **(extra or {})} for text in code]
        cells += [{"cell_type": "markdown", "source": text} for text in prose]
        path = self.inbox / f"{file}.zip"
        with zipfile.ZipFile(path, "w") as archive:
            entry = zipfile.ZipInfo("work/book/mine.ipynb", (2026, 3, day, 12, 0, 0))
            archive.writestr(entry, json.dumps({"cells": cells}))
        os.utime(path, (datetime(2026, 3, day, 12, tzinfo=UTC).timestamp(),) * 2)
        return path

    def grade(self, *flags, given=None):
        where = ["--out", self.out, "--course", self.root / "course" / "course.toml"]
        return main(["grade", *map(str, [*(given or [self.inbox]), *where, *flags])])

    def table(self, name="gradebook.csv"):
        with (self.out / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def rows(self):
        return {row["Student ID"]: row for row in self.table()}

    def of(self, team, name="feedback.html"):
        (folder,) = self.out.glob(f"teams/{team.lower()}-*")
        return (folder / name).read_text()


@pytest.fixture(autouse=True)
def few_images(monkeypatch):
    monkeypatch.setattr(extra_cases, "CPU_BATCH", 2)


@pytest.fixture
def course(tmp_path):
    return Class(tmp_path)


@pytest.fixture
def mock_judge(monkeypatch):
    """Answers each job with `verdict(job)` in place of running it, and lists the jobs."""

    def install(verdict, gpu=None):
        jobs = []
        monkeypatch.setattr(examiner, "own_gpu", lambda _: gpu)
        monkeypatch.setattr(examiner, "judge", lambda job: (jobs.append(job), verdict(job))[1])
        return jobs

    return install


@pytest.fixture
def job_of():
    def make(lab, *edits, hidden=(), private=(), baseline=None, control=False):
        cells = LabCells(lab, "chapter.ipynb", tuple(cells_of(lab, *edits)))
        reference = (LabCells(lab, "reference", tuple(cells_of(lab))),) if control else ()
        return Job(cells, (), "fall2019", hidden, baseline, "seed", reference, GENERIC, private)

    return make


@pytest.fixture
def verdict_of(job_of):
    return lambda *arguments, **options: judging.judge(job_of(*arguments, **options))


@pytest.fixture
def bubblewrap():
    if obstacle := sandbox.obstacle():
        pytest.skip(obstacle)
