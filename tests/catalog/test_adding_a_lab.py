"""The example in docs/architecture.md, added to a copy of the package; and a problem's hooks."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from gpulab.catalog.bandwidth import Move
from gpulab.catalog.labs import problem_from_json
from gpulab.worker import regions
from gpulab.worker.backend import CpuBackend
from gpulab.worker.runners import PythonRunner
from gpulab.worker.workspace import Workspace

ROOT = Path(__file__).parents[2]
FILE = re.compile(r"^`(?:labs/)?([\w/]+\.(?:py|c))` [^\n]*:\n\n```\w+\n(.*?)```", re.M | re.S)


def test_the_documented_example_is_checked_and_timed_beside_its_peer(tmp_path):
    package = tmp_path / "gpulab"
    shutil.copytree(ROOT / "labs", package)
    shutil.copytree(ROOT / "kernels", package / "kernels")
    (package / "data").symlink_to(ROOT / "data")
    files = FILE.findall((ROOT / "docs/architecture.md").read_text())
    assert len(files) == 4
    for name, text in files:
        (package / name).write_text(text)

    def gpulab(*words):
        command = [sys.executable, "-m", "gpulab", *words, "--json"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert gpulab("check", "squares")["passed"]
    peer, ours = gpulab("bench", "squares")["benchmarks"].values()
    assert (ours["name"], peer["name"]) == ("Squares in C", "NumPy's square")
    assert ours["speed_up"] == pytest.approx(peer["seconds"] / ours["seconds"])


@dataclass(frozen=True)
class Faint(Move):
    def input_scale(self, name):
        return 0.01

    def call(self, forward, arrays):
        arrays[0][...] = forward(arrays[1])


@dataclass(frozen=True)
class Counting(Move):
    def fixed_input(self, name, rows):
        return np.array(rows, float)


def workspace_of(problem):
    return Workspace(problem.buffers(), CpuBackend().allocate, None, problem)


def test_a_problem_is_found_by_name_and_no_two_share_one():
    assert problem_from_json(Faint(3).to_json()) == Faint(3)
    with pytest.raises(TypeError, match="already has a problem called Sum"):
        type("Sum", (Move,), {})


def test_an_input_is_scaled_once_even_where_only_part_is_drawn_again(monkeypatch):
    monkeypatch.setattr(regions, "LARGE", regions.CHUNK)
    with workspace_of(Faint(regions.CHUNK)) as workspace:
        for _ in range(2):
            workspace.new_inputs()
        largest = np.abs(workspace.array(1)).reshape(4, -1).max(axis=1)
    np.testing.assert_allclose(largest, 0.01, rtol=0.01)


def test_a_fixed_pattern_stays():
    n = regions.CHUNK + 5
    with workspace_of(Counting(n)) as workspace:
        for _ in range(2):
            workspace.new_inputs()
        assert np.array_equal(workspace.read("x", range(n)), np.arange(n))


def test_a_problem_says_how_python_is_called():
    with workspace_of(Faint(5)) as workspace:
        workspace.new_inputs()
        PythonRunner(np.negative, Faint(5), workspace).run()
        assert np.array_equal(workspace.read("y", range(5)), -workspace.read("x", range(5)))
