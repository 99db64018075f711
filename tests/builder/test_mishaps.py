"""Builds that are interrupted, doubled, stuck or out of space."""

import errno
import os
import signal
import time
from contextlib import suppress

import filelock
import psutil
import pytest

from gpulab.builder import rendering, swap
from gpulab.builder.contents import Book
from gpulab.builder.execution import execute
from gpulab.cli import main

STUCK = """
import os, pathlib, subprocess, time
worker = subprocess.Popen(["sleep", "300"], start_new_session=True)
pathlib.Path("pids.partial").write_text(f"{os.getpid()} {worker.pid}")
os.rename("pids.partial", "pids")
time.sleep(300)
"""


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def with_earlier_build(course):
    for path in (course.executed("01-one"), course.root / "_build" / "html" / "index.html"):
        path.parent.mkdir(parents=True)
        path.write_text("earlier")
    (course.root / "_build" / ".lock").touch()
    return course


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_earlier_build_and_no_process(new_course, contents_of, stop):
    course = with_earlier_build(new_course({"01-one": [STUCK]}))
    before = contents_of(course.root / "_build")
    pids = course.root / "book" / "pids"
    with course.start("build", "1") as build:
        started = eventually(pids.exists)
        build.send_signal(stop)
        printed, _ = build.communicate()
    assert started
    assert build.returncode == 130
    assert "Traceback" not in printed
    assert eventually(lambda: all(has_ended(int(pid)) for pid in pids.read_text().split()))
    assert contents_of(course.root / "_build") == before


def test_a_cell_over_the_time_limit_fails_its_chapter(new_course):
    course = new_course({"01-one": ["while True: pass", "print('late')"]})
    run = execute(Book.read(course.root).pages[1], 1, {})
    assert len(run.errors) == 1
    assert run.errors[0].startswith("Cell 2: TimeLimit: This cell was stopped after 1 s")
    assert run.notebook.cells[2].outputs == []


def test_a_second_build_waits_for_the_first(new_course):
    course = with_earlier_build(new_course({"01-one": []}))
    with filelock.FileLock(course.root / "_build" / ".lock"):
        second = course.start("build", "--execute-only")
        first_line = second.stdout.readline()
        meanwhile = course.executed("01-one").read_text()
    second.communicate()
    assert "Another build is running" in first_line
    assert meanwhile == "earlier"
    assert second.returncode == 0
    assert "Title of 01-one" in course.executed("01-one").read_text()


def test_a_full_disk_keeps_the_executed_copy(new_course, monkeypatch, capsys):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    course = with_earlier_build(new_course({"01-one": []}))
    monkeypatch.chdir(course.root)
    monkeypatch.setattr(os, "fsync", no_space)
    assert main(["build", "--execute-only", "1"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert course.executed("01-one").read_text() == "earlier"


@pytest.mark.parametrize(
    ("ending", "status", "published"),
    [
        ("os.kill(os.getpid(), 9)", 2, "earlier"),
        (
            "print('WARNING: error writing file: [Errno 28] No space', file=sys.stderr)",
            2,
            "earlier",
        ),
        ("print('WARNING: broken link', file=sys.stderr)", 1, "new"),
        ("", 0, "new"),
    ],
)
def test_only_a_finished_rendering_is_published(new_course, monkeypatch, ending, status, published):
    course = with_earlier_build(new_course({"01-one": []}))
    renderer = (
        "import os, pathlib, sys; html = pathlib.Path(sys.argv[-1], '_build/html');"
        f"html.mkdir(parents=True); (html / 'index.html').write_text('new'); {ending}"
    )
    monkeypatch.chdir(course.root)
    monkeypatch.setattr(rendering, "JUPYTER_BOOK", renderer)
    assert main(["build", "--render-only"]) == status
    assert (course.root / "_build" / "html" / "index.html").read_text() == published


def test_a_folder_is_replaced_where_names_cannot_be_exchanged(tmp_path, monkeypatch, contents_of):
    monkeypatch.setattr(swap, "_exchange", lambda first, second: False)
    for name in ("html", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "page").write_text(name)
    swap.replace_folder(tmp_path / "html", tmp_path / "new")
    assert contents_of(tmp_path) == {"html/page": b"new"}

    (tmp_path / "html").rename(tmp_path / "html.previous")  # killed between the two renames
    swap.recover(tmp_path / "html")
    assert contents_of(tmp_path) == {"html/page": b"new"}


def test_what_a_kernel_prints_as_it_ends_stays_off_the_terminal(new_course):
    noisy = "import atexit, os\natexit.register(os.write, 2, b'Traceback')"
    status, printed = new_course({"01-one": [noisy]}).run("build", "--execute-only", "1")
    assert status == 0
    assert "Traceback" not in printed


def test_a_kernel_that_dies_has_its_last_words_on_the_page(new_course):
    dying = "import os\nos.write(2, b'heap ' + b'overwritten'); os._exit(1)"
    page = Book.read(new_course({"01-one": [dying]}).root).chapters[1]
    assert "heap overwritten" in execute(page, 60, {}).notebook.cells[1].outputs[-1].evalue
