"""A handout on a mock of Colab, where each notebook gets a machine that does not have gpulab."""

import importlib.util
import json
import os
import runpy
import subprocess
from pathlib import Path

import nbformat
import pytest

from gpulab import project
from gpulab.cells.sync import reference_cells
from gpulab.cells.syntax import lab_of, module_name
from gpulab.handout import colab, colab_cells
from gpulab.handout.delivery import deliver

CHECKOUT = Path(__file__).parents[2]
RUN_CELLS = """
import json, sys, types
from pathlib import Path
from IPython.core.interactiveshell import InteractiveShell

drive, cells = json.load(sys.stdin)
colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
colab.drive = types.SimpleNamespace(mount=lambda place: Path(place).symlink_to(drive))
shell = InteractiveShell.instance()
for cell in cells:
    shell.run_cell(cell).raise_error()
"""


@pytest.fixture
def on_a_fresh_machine(fresh_python, tmp_path):
    def run(*cells):
        python = fresh_python()
        home = python.parents[2]
        settings = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]}
        settings |= {"GPULAB_CACHE": str(project.cache_folder()), "CUDA_VISIBLE_DEVICES": ""}
        cells = [cell.replace('"/content/', f'"{home}/') for cell in cells]
        done = subprocess.run(
            [python, "-c", RUN_CELLS],
            input=json.dumps([str(tmp_path / "drive"), cells]),
            cwd=home,
            env=settings | {"PIP_NO_INDEX": "1", "GPULAB_CHROMIUM": "off"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def test_a_second_chapter_finds_the_first_one_s_work(handouts, on_a_fresh_machine, tmp_path):
    folder = tmp_path / "drive" / "MyDrive" / "My courses" / "gpü lab"
    deliver(handouts["2"], folder)
    first, second = sorted(folder.glob("book/0*.ipynb"))
    notebook = nbformat.read(first, 4)
    for cell in (cell for cell in notebook.cells if lab_of(cell.source) == "cpu"):
        cell.source = reference_cells("cpu")[module_name(cell.source)]
    nbformat.write(notebook, first)

    lab = [cell for cell in code_of(first) if lab_of(cell) == "cpu"]
    said = on_a_fresh_machine(*code_of(first)[:2], *lab, "gpulab.benchmark(forward, images=1)")
    assert "C loops: " in said and "for 1 image" in said and "Installing" not in said
    (measured,) = folder.glob("measurements/*/benchmark-*.json")

    look_up = """
from gpulab.measure import kinds, session
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
traced = Traced(kinds.benchmark(Subject.of(gpulab.solution("cpu"), None, {}), 1), None)
print("Found", session.stores()[0].load(traced.machine, "benchmark", traced.key).key)
print(Path(gpulab.__file__).resolve())
from gpulab.cli import main
for command in ("check naive", "check tuned", "sync", "record", "compile"):
    print(command, "gave", main(command.split()))
"""
    saved = first.read_bytes()
    said = on_a_fresh_machine(*code_of(second)[:2], look_up, "!cd .. && gpulab check cpu")
    assert f"Found {json.loads(measured.read_text())['key']}" in said
    assert str(folder / "labs" / "__init__.py") in said
    assert "C loops: passed" in said and "compile gave 0" in said
    assert "Naive kernel. Not done yet" in said and "Register tiles. Not handed out yet" in said
    assert "sync gave 2" in said and "record gave 2" in said and first.read_bytes() == saved


def test_the_set_up_cell_does_nothing_elsewhere_or_in_a_build(monkeypatch):
    monkeypatch.setattr(runpy, "run_path", lambda *_: pytest.fail("it set up"))
    before = Path.cwd(), dict(os.environ)
    exec(colab_cells.SET_UP, {})
    assert (Path.cwd(), dict(os.environ)) == before
    monkeypatch.setitem(colab.sys.modules, "google.colab", object())
    monkeypatch.setenv("GPULAB_JOURNAL", "a build's")
    exec(colab_cells.SET_UP, {})


@pytest.mark.parametrize(
    ("cupy", "rendering", "wanted"),
    [
        (True, False, ["tomli-w"]),
        (True, True, ["tomli-w", "jupyter-book<2,>=1.0.4"]),
        (False, False, ["tomli-w", "cupy-cuda12x[ctk]>=14.2"]),
    ],
)
def test_only_what_is_missing_is_installed(monkeypatch, cupy, rendering, wanted):
    def pip(command, **_):
        at = command.index("--constraint")
        calls.append((command[at + 2 :], Path(command[at + 1]).read_text().split()))
        return subprocess.CompletedProcess(command, 0)

    calls, version = [], colab._version
    theirs = {"torch": "2.6.0+cu124", "tomli-w": None, "jupyter-book": "2.0", "cupy-cuda13x": None}
    theirs["cupy-cuda12x"] = "13.3.0" if cupy else None
    monkeypatch.setattr(colab, "_version", lambda name: theirs.get(name, version(name)))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: cupy or None)
    monkeypatch.setattr(runpy, "run_path", lambda path: {"detect_cuda": lambda: "12"})
    monkeypatch.setattr(subprocess, "run", pip)
    monkeypatch.setattr(colab.sys, "platform", "linux")
    colab._install_what_is_missing(CHECKOUT, rendering)
    ((installed, pins),) = calls
    assert installed == wanted
    assert "torch==2.6.0+cu124" in pins and ("cupy-cuda12x==13.3.0" in pins) == cupy
