import json

import pytest

import gpulab
from gpulab.cells import python_work
from gpulab.cells.solution import resolve
from gpulab.cells.sync import reference_cells, synchronise
from gpulab.measure.subject import Subject

C_CELL, LAUNCHER = reference_cells("cpu").values()


def split(text, before):
    first, found, rest = text.partition(before)
    assert found
    return first.rstrip("\n"), found + rest


@pytest.fixture
def save(tmp_path, monkeypatch):
    (tmp_path / "_toc.yml").touch()
    (tmp_path / "book").mkdir()
    monkeypatch.chdir(tmp_path / "book")

    def write(*texts, name="chapter", encoding="utf-8"):
        cells = [{"cell_type": "code", "source": text} for text in texts]
        path = tmp_path / "book" / f"{name}.ipynb"
        path.write_text(json.dumps({"cells": cells}), encoding)
        return path

    return write


def digest(solution):
    subject = Subject.of(solution, None, {})
    return subject.plan(subject.lab.checks[0], None).digest()


@pytest.mark.parametrize(
    "cells",
    [
        [C_CELL, LAUNCHER],
        [C_CELL.replace(" --lab cpu", ""), LAUNCHER.replace("# lab: cpu", "#Lab: CPU (mine)")],
        [C_CELL, LAUNCHER + "\n%time 1", "# lab: cpu\ndef forward_fast(): pass"],
        [LAUNCHER, "print(1 / 0)", C_CELL, C_CELL],
        ["\n" + C_CELL.replace("\n", "\r\n"), LAUNCHER.replace("\n", "\r\n")],
        [*split(C_CELL, "  // BEGIN"), LAUNCHER],
        [*split(C_CELL, "#include"), LAUNCHER, "no Python; {at all}"],
        [C_CELL, *split(LAUNCHER, "def forward")],
        [C_CELL, *split(LAUNCHER, "    B, C")],
        [C_CELL, *split(LAUNCHER, "    loops.")],
        [C_CELL, "# lab: cpu\n" + split(LAUNCHER, "def")[1], split(LAUNCHER, "def")[0]],
        ["import gpulab, math\n1 / 0", C_CELL, LAUNCHER.replace("import gpulab", "math.pi")],
        ["B = 2\nA = (B, B)\nZ = A", C_CELL, LAUNCHER.replace("x.shape", "x.shape[:sum(Z)]")],
        [
            "N = 1 / 0",
            "N = 2",
            "N *= 2",
            C_CELL,
            LAUNCHER.replace("x.shape", "x.shape[:N]"),
            "N = 0",
        ],
        ["from math import *", C_CELL, LAUNCHER.replace("x.shape", "x.shape[:ceil(pi)]")],
        ["d = {}\nd['a'] = 2", "d.update(b=2)", C_CELL, f"{LAUNCHER}\nassert d['a'] + d['b']"],
        [
            "# lab: simd\ndef dims(x): return x.shape\ndef forward(): pass",
            C_CELL,
            LAUNCHER.replace("x.shape", "dims(x)"),
        ],
        [C_CELL.replace("--lab cpu", "--lab simd"), LAUNCHER],
        [C_CELL, f"{LAUNCHER}\nr = gpulab.check(1)\nif r:\n  1 / 0\ndisplay(f'{{r.passed:d}}')"],
        ["from gpulab import run", C_CELL, f"{LAUNCHER}\ndef go(): run(1)\ngo()"],
        ["N = 4\nAXES = N\nprint(1 / 0)", C_CELL, LAUNCHER.replace("x.shape", "x.shape[:AXES]")],
    ],
)
def test_saved_cells_make_the_same_plan_as_the_files(save, cells):
    save(*cells, encoding="utf-8-sig")
    assert digest(gpulab.solution("cpu")) == digest("cpu")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([], "No saved notebook has it"),
        ([C_CELL], "defines forward"),
        (
            ["best = gpulab.sweep(1).best", C_CELL, LAUNCHER.replace("x.shape", "best")],
            "write the values into its cell",
        ),
        (["def forward(y, x, k): pass", C_CELL], "defines forward"),
        ([C_CELL, C_CELL + "\n// mine", LAUNCHER], "define loops. Delete one"),
        ([C_CELL, LAUNCHER + "\nA = 1", LAUNCHER + "\nA = 2"], "define forward. Delete one"),
        ([C_CELL, LAUNCHER + "\n    )"], "chapter.ipynb, Python cell 1 of lab cpu, line"),
    ],
)
def test_a_missing_solution_is_said_to_be_missing(save, cells, words):
    save(*cells)
    solution = gpulab.solution("cpu")
    result = gpulab.benchmark(solution)
    for shown in (
        result,
        gpulab.compare(result),
        gpulab.sweep(solution, a=[1]),
        gpulab.run(solution),
    ):
        assert "Your solution to lab cpu is missing" in repr(shown) and words in repr(shown)


@pytest.mark.parametrize(
    ("above", "own"),
    [
        (["A = 2\nB = A * 8", "A = 3"], "T = B + A - 3"),
        (["T = 8"], "T *= 2"),
        (["T = 8"], "T = T * 2"),
        (["T = 16", "T = 8", "T = 16"], ""),
        (["S = []", "S.append(8)", "S.append(8)"], "T = sum(S)"),
        (["import xml.dom.minidom", "import xml.sax"], "T = xml.dom.minidom and xml.sax and 16"),
        (["d = {}\ndef setup(): d['t'] = N", "N = 16\nsetup()", "N = 0"], "T = d['t']"),
        (["T = 1\ndef init():\n  global T\n  T = 16", "init()"], ""),
        (["class D:\n  def f(): import os", "D.size = 16"], "T = D.size"),
        (["n = !nproc\nlen?\nif n:\n  !ls\nT = 16"], ""),
        (["T = (33\n% 17)"], ""),
        (["%time T = 16"], ""),
        (["def tile(display): return 16 * display", "T = tile(1)"], ""),
        (["from gpulab.lesson import train", "T = 16"], "train(1)"),
        (["# lab: simd\ndef forward(): return 8", "plain = forward"], "T = 2 * plain()"),
    ],
)
def test_a_saved_lab_sees_what_the_notebook_gave_it(save, above, own):
    save(*above, f"# lab: cpu\n{own}\ndef forward(): return T", "T = 0")
    assert gpulab.solution("cpu")() == 16


def test_copies_and_truncated_notebooks_are_named(save):
    first = save(C_CELL, LAUNCHER)
    copy = save(C_CELL + "\n// older", LAUNCHER, name="chapter-Copy1")
    assert "chapter-Copy1.ipynb and chapter.ipynb" in repr(gpulab.solution("cpu"))
    copy.unlink()
    first.write_text(first.read_text()[:40])
    assert "chapter.ipynb is truncated" in repr(gpulab.solution("cpu"))


def test_a_cached_helper_reaches_the_worker(save):
    helper = "import functools\n@functools.cache\ndef side(n): return n and 1 + side(n - 1)"
    save(helper, reference_cells("numpy")[None].replace("(K, K)", "(side(K), K)"))
    assert gpulab.check(gpulab.solution("numpy")).passed


def test_each_file_gets_its_own_helpers(tmp_path):
    for name in "pq":
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").write_text(f"def forward(): return {name!r}")
        (tmp_path / name / "mine.py").write_text(
            "from __future__ import annotations\nimport dataclasses\nfrom helper import forward\n"
            "@dataclasses.dataclass\nclass Tile:\n    side: int\n"
        )
    assert [resolve(tmp_path / name / "mine.py")() for name in "pq"] == ["p", "q"]


def test_sync_restores_a_cell(save):
    path = save("%%c loops --lab cpu", LAUNCHER)
    assert synchronise(path, write=True) == ["cpu"]
    assert synchronise(path, write=False) == []


def test_python_work_is_identified_by_all_that_it_uses():
    def fingerprint(text, filename="a"):
        namespace = {}
        exec(compile(text, filename, "exec"), namespace)
        return python_work.fingerprint(namespace["forward"], {})

    text = "GAIN = 1\ndef helper(x): return x * GAIN + 2\ndef forward(x): return helper(x)"
    assert fingerprint(text) == fingerprint("\n" + text, "b")
    assert (
        len({fingerprint(t) for t in (text, text.replace("1", "3"), text.replace("2", "3"))}) == 3
    )
