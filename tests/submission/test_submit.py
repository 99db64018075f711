"""Deadline night. The renderer and the browser are small programs, except in the last test."""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import filelock
import nbformat
import pytest
from nbformat import v4

from gpulab.builder.build import build
from gpulab.cells.starters import starter_cells
from gpulab.cli import main
from gpulab.coursework.team import BLANK
from gpulab.errors import BadFileError, UnavailableError
from gpulab.grading import archives
from gpulab.grading.intake import read_submission
from gpulab.submission import packing, printing, submit
from gpulab.submission.manifest import parse_manifest

CHECKOUT = Path(__file__).parents[2]
COURSE = """
[[milestone]]
name = "first"
due = 2020-01-31
labs = { cpu = 4 }
[[milestone]]
name = "last"
labs = { naive = 10 }
"""
RENDERER = """
import pathlib
pathlib.Path("_build/html/book").mkdir(parents=True, exist_ok=True)
pathlib.Path("_build/html/index.html").write_text("")
pathlib.Path("_build/html/book/index.html").write_text('<article class="bd-article"></article>')
"""
BROWSER = 'for a; do case $a in --print-to-pdf=*) echo "%PDF $* %%EOF" > "${a#*=}";; esac; done'
NOTEBOOKS = {"book/index.ipynb", "book/01-cpu.ipynb", "book/02-naive.ipynb"}


def write_notebook(path, prose, code=()):
    cells = [*map(v4.new_markdown_cell, prose), *map(v4.new_code_cell, code)]
    nbformat.write(v4.new_notebook(cells=cells), path)


@pytest.fixture
def course(tmp_path, monkeypatch, capsys):
    root = tmp_path / "my cöurse"
    (root / "book").mkdir(parents=True)
    shutil.copy(CHECKOUT / "_config.yml", root)
    (root / "course.toml").write_text(COURSE)
    chapters = "chapters:\n  - file: book/01-cpu\n  - file: book/02-naive\n"
    (root / "_toc.yml").write_text(f"format: jb-book\nroot: book/index\n{chapters}")
    write_notebook(root / "book/index.ipynb", ["# Front", BLANK], ["lesson.scorecard()"])
    for number, lab in enumerate(["cpu", "naive"], 1):
        prose = [f"# Lab {lab}", f"**Question {number}.1.** Why?", f"**Answer {number}.1.**"]
        write_notebook(root / f"book/0{number}-{lab}.ipynb", prose, starter_cells(lab).values())
    monkeypatch.chdir(root)
    monkeypatch.delenv("GPULAB_STORE")

    def renderer(code):
        monkeypatch.setattr(submit, "RENDER", (sys.executable, "-S", "-c", code))

    def browser(script):
        (tmp_path / "browser").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "browser").chmod(0o755)
        monkeypatch.setenv(printing.SETTING, str(tmp_path / "browser"))

    def hand_in(*arguments):
        assert main(["submit", *arguments]) == 0
        printed = capsys.readouterr().out
        path = Path(printed.split("Hand in: ")[1].splitlines()[0])
        assert f"SHA-256: {hashlib.sha256(path.read_bytes()).hexdigest()}" in printed
        with zipfile.ZipFile(path) as archive:
            files = {n.removeprefix("submission/"): archive.read(n) for n in archive.namelist()}
        manifest = parse_manifest(files.pop("submission.json"))
        assert manifest.files == {n: hashlib.sha256(c).hexdigest() for n, c in files.items()}
        return SimpleNamespace(printed=printed, path=path, files=files, manifest=manifest)

    renderer(RENDERER)
    browser(BROWSER)
    return SimpleNamespace(root=root, renderer=renderer, browser=browser, hand_in=hand_in)


def put(path, content=b"{}"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_it_packs_the_work_and_nothing_else(course):
    root = course.root
    for name in (
        *("measurements/gpu/check.json", "book/figures/plot.png", "book/old.zip", ".venv/a"),
        *("book/.ipynb_checkpoints/a.ipynb", "book/env/pyvenv.cfg", "book/old/01-cpu.ipynb"),
        "private.txt",
    ):
        put(root / name)
    (root / "book/link.txt").symlink_to(root / "private.txt")
    (root / "measurements/elsewhere").symlink_to(root / ".venv")
    (root / "book/01-cpu.ipynb").rename(root / "kept.ipynb")
    (root / "book/01-cpu.ipynb").symlink_to(root / "kept.ipynb")
    course.hand_in("--out", "measurements")
    done = course.hand_in()

    assert (done.path, done.manifest.milestone) == (root / "submission-last.zip", "last")
    assert set(done.files) == NOTEBOOKS | {
        *("measurements/gpu/check.json", "book/figures/plot.png", "report.pdf"),
        *("html/index.html", "html/book/index.html"),
    }
    assert done.files["book/01-cpu.ipynb"] == (root / "kept.ipynb").read_bytes()
    assert "book/link.txt is a link" in done.printed
    assert "book/old/01-cpu.ipynb is left out" in done.printed
    taken = read_submission(done.path)
    assert (len(taken.notebooks), taken.notes) == (3, ())


def test_warnings_go_as_far_as_the_milestone(course):
    first = course.hand_in("--milestone", "1").printed
    for words in (
        *("lacks the team's name", "Lab cpu: Not done", "01-cpu: Answer 1.1."),
        *("index and 01-cpu: This page has not been executed", "due on 31 January 2020"),
    ):
        assert words in first
    assert "naive" not in first
    last = course.hand_in().printed
    assert "Labs cpu and naive: Not done" in last and "was due" not in last


@pytest.mark.parametrize("arguments", [("--milestone", "9"), ("--out", "book/01-cpu.ipynb")])
def test_a_mistyped_option_writes_nothing(course, arguments):
    before = sorted(course.root.rglob("*"))
    assert main(["submit", *arguments]) == 2
    assert sorted(course.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("course.toml", b"labs = {", "not valid TOML"),
        ("course.toml", None, "Milestones and points are unknown"),
        ("_toc.yml", b"root: [", "not valid YAML"),
        ("_toc.yml", None, "_toc.yml is missing"),
        ("_config.yml", b"\0", "not valid YAML"),
        ("book/02-naive.ipynb", b'{"cells": [', "02-naive.ipynb is truncated"),
        ("_build", b"a file", "not rendered again"),
    ],
)
def test_a_damaged_file_only_warns(course, file, content, words):
    (course.root / file).unlink() if content is None else put(course.root / file, content)
    done = course.hand_in("--milestone", "last")
    assert words in done.printed and done.manifest.milestone == "last"
    assert all(done.files[name] == (course.root / name).read_bytes() for name in NOTEBOOKS)


@pytest.mark.parametrize(
    ("code", "seconds", "words"),
    [
        ("raise SystemExit('Jupyter Book is not installed')", 120, "Book is not installed"),
        ("import signal; signal.pause()", 0.1, "stopped after 0.1 s"),
    ],
)
def test_a_failing_or_hanging_rendering_only_warns(course, monkeypatch, code, seconds, words):
    course.renderer(code)
    monkeypatch.setattr(submit, "RENDER_SECONDS", seconds)
    done = course.hand_in()
    assert words in done.printed and "no HTML report" in done.printed
    assert set(done.files) == NOTEBOOKS


def test_while_a_build_runs_the_earlier_report_goes_in_with_a_warning(course):
    course.hand_in()
    os.utime(course.root / "_build/html/index.html", (0, 0))
    with filelock.FileLock(course.root / "_build/.lock"):
        done = course.hand_in()
    assert "Another build is running" in done.printed
    assert "HTML report is older than 01-cpu.ipynb" in done.printed
    assert "html/index.html" in done.files


@pytest.mark.parametrize("error", [KeyboardInterrupt, ImportError])
def test_an_interrupt_or_a_fault_of_ours_skips_one_step(course, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("gpulab.submission.review.review", fail)
    done = course.hand_in()
    assert "not looked over" in done.printed and "report.pdf" in done.files


@pytest.mark.parametrize(
    ("script", "seconds", "words"),
    [
        ("echo no display >&2; exit 1", 120, "no display"),
        (BROWSER.replace("%%EOF", ""), 120, "did not finish"),
        ("sleep 600", 0.1, "stopped after"),
    ],
)
def test_a_failing_browser_only_warns(course, monkeypatch, script, seconds, words):
    course.browser(script)
    monkeypatch.setattr(printing, "SECONDS", seconds)
    done = course.hand_in()
    assert words in done.printed and "report.pdf" not in done.files
    assert not list(course.root.glob("_build/printing-*"))


@pytest.mark.parametrize("user", [0, 1000])
def test_the_browser_keeps_its_sandbox_except_as_root(course, monkeypatch, user):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    arguments = course.hand_in().files["report.pdf"]
    assert (b"--no-sandbox" in arguments) == (user == 0)
    assert b"--disable-background-networking" in arguments


def test_a_browser_is_found_where_a_mac_keeps_it(tmp_path, monkeypatch):
    monkeypatch.delenv(printing.SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(printing, "MAC_FOLDERS", [str(tmp_path)])
    with pytest.raises(UnavailableError, match=printing.SETTING):
        printing.find_browser()
    put(chrome := tmp_path / "Google Chrome.app/Contents/MacOS/Google Chrome")
    chrome.chmod(0o755)
    assert printing.find_browser() == str(chrome)


def test_extras_give_way_to_the_grader_s_limits(course, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST_ARCHIVE", 200_000)
    monkeypatch.setattr(archives, "LARGEST_NOTEBOOK", 20_000)
    put(course.root / "measurements/gpu/counters.json")
    put(course.root / "measurements/gpu/counters.ncu-rep", os.urandom(200_000))
    put(course.root / "book/huge.ipynb", b"{" * 30_000)
    notebook = nbformat.read(course.root / "book/01-cpu.ipynb", 4)
    notebook.cells[-1].outputs = [v4.new_output("stream", text="x" * 30_000)]
    nbformat.write(notebook, course.root / "book/01-cpu.ipynb")

    done = course.hand_in()
    assert "01-cpu.ipynb goes in without its saved outputs" in done.printed
    assert "counters.ncu-rep) had to be left out" in done.printed
    assert "huge.ipynb is left out" in done.printed
    assert {"measurements/gpu/counters.json", "report.pdf"} < set(done.files)
    cells = json.loads(done.files["book/01-cpu.ipynb"])["cells"]
    assert ["".join(c["source"]) for c in cells] == [cell.source for cell in notebook.cells]
    assert len(read_submission(done.path).notebooks) == 3


def test_a_full_disk_keeps_the_earlier_archive(course, monkeypatch, capsys):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = course.hand_in().path
    earlier = path.read_bytes()
    monkeypatch.setattr(os, "fsync", no_space)
    assert main(["submit"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert path.read_bytes() == earlier and not list(course.root.glob(".*partial"))


def test_verifying_notices_damage_and_a_file_that_is_not_listed(course):
    path = course.hand_in().path
    raw = path.read_bytes()
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("submission/extra", "")
    for bad in (raw[:-30], raw[:100] + bytes(8) + raw[108:], path.read_bytes()):
        with pytest.raises(BadFileError, match="does not read back"):
            packing.verify(bad, path)


def test_a_real_browser_prints_every_page_with_long_lines_whole(course, monkeypatch):
    monkeypatch.delenv(printing.SETTING)
    try:
        printing.find_browser()
    except UnavailableError as error:
        pytest.skip(str(error))
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext, from poppler, is not installed")
    monkeypatch.setenv("GPULAB_PATIENCE", "5")
    prose = [
        "# Lab cpu",
        "**Question 1.1.** Why?",
        "### Answer 1.1",
        "Thus. <details>Folded</details>",
    ]
    write_notebook(course.root / "book/01-cpu.ipynb", prose, ["# " + "word " * 80 + "lastword"])
    course.renderer("")
    assert build(course.root, [], executing=False, rendering=True)

    pdf = course.hand_in().files["report.pdf"]
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    places = [
        text.index(words) for words in ("Not done", "Lab cpu", "Folded", "lastword", "Lab naive")
    ]
    assert places == sorted(places)
    assert "awaiting marking" in text and "not answered" in text
