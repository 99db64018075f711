"""A rebuild executes what an edit can have changed, and nothing else."""

import re
import shutil

import pytest

from gpulab import project
from gpulab.builder.contents import Book
from gpulab.builder.dependencies import surroundings
from gpulab.cli import main
from gpulab.machine.gpu import GENERIC

LAB = "# lab: numpy\ndef forward(y, x, k): return {}"
USES = "import gpulab\nprint('it gives', gpulab.solution('numpy')(0, 0, 0))"


def test_only_an_edited_chapter_and_the_users_of_its_lab_run_again(new_course, monkeypatch, capsys):
    course = new_course({"01-lab": [LAB.format(1)], "02-other": ["1"], "03-user": [USES]})
    monkeypatch.chdir(course.root)

    def built(*arguments):
        main(["build", "--execute-only", *arguments])
        return re.findall(r"\] 0(\d)-", capsys.readouterr().out)

    assert built() == ["1", "2", "3"]
    course.write("01-lab", [LAB.format(1), "md:**Answer 1.1.** Prose."])
    assert built() == []
    course.write("01-lab", [LAB.format(2)])
    assert built() == ["1", "3"]
    assert "it gives 2" in course.executed("03-user").read_text()
    course.write("01-lab", [LAB.format(2), "1 / 0"])
    assert built() == built() == ["1"], "a failed chapter is never kept"
    crash = "gpulab.c('void f(void) { *(volatile int*)8 = 0; }').f()"
    course.write("01-lab", [LAB.format(2), f"import gpulab\ngpulab.check(lambda *_: {crash})"])
    assert built() == built() == ["1"], "nor is a crash, which the machine may have caused"
    assert built("2") == ["2"]
    for name in ("01-lab", "03-user"):
        course.write(name, [])
    assert built("--all") == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("a file beside the chapters", lambda root, _: (root / "book" / "mine.cu").write_text("a")),
        ("a setting", lambda _, monkeypatch: monkeypatch.setenv("GPULAB_EMULATOR", "off")),
        (
            "the course's network",
            lambda root, _: (root / "course.toml").write_text('network = "fall2020"'),
        ),
        (
            "the stored GPU measurements",
            lambda *_: shutil.copytree(
                project.data_folder() / "measurements", project.store_folder()
            ),
        ),
        (None, lambda root, _: (root / "book" / "figure.png").write_text("a")),
    ],
)
def test_what_every_chapter_rests_on(new_course, monkeypatch, name, change):
    book = Book.read(new_course({}).root)
    monkeypatch.chdir(book.root)
    before = surroundings(book, None)
    change(book.root, monkeypatch)
    assert [n for n, now in surroundings(book, None).items() if now != before[n]] == [name] * bool(
        name
    )
    assert surroundings(book, GENERIC)["the machine"] != before["the machine"]
