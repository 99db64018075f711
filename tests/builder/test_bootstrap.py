"""`make install`, with scripts in the place of nvidia-smi and pip."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpulab.builder import bootstrap

CHECKOUT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CUDA is only chosen on Linux")


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda cards: write_script(tmp_path / "bin" / "nvidia-smi", f"echo '{cards}'")


@pytest.fixture
def make(tmp_path, monkeypatch, plug_in):
    """Runs make in a small checkout, and returns its result and the pip commands that it ran."""
    for path in (*CHECKOUT.glob("requirements*.txt"), CHECKOUT / "pyproject.toml"):
        shutil.copy(path, tmp_path)
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    (tmp_path / "labs" / "builder").mkdir(parents=True)
    shutil.copy(bootstrap.__file__, tmp_path / "labs" / "builder")
    write_script(tmp_path / ".venv" / "bin" / "python", 'echo "$*" >> pip.log; test ! -e offline')
    write_script(tmp_path / ".venv" / "bin" / "pip", "exit 1")
    for inherited in ("MAKEFLAGS", "MFLAGS", "CUDA", "TORCH_INDEX"):
        monkeypatch.delenv(inherited, raising=False)
    plug_in("No devices were found")

    def run(*arguments):
        log = tmp_path / "pip.log"
        log.write_text("")
        command = ["make", "install", f"PYTHON={sys.executable}", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return result, [line for line in log.read_text().splitlines() if line.startswith("-m pip")]

    return run


@pytest.mark.parametrize(
    ("cards", "cuda"),
    [
        ("580.65.06, 9.0", "13"),
        ("580.65.06, 7.5", "13"),
        ("580.65.06, 7.0", "12"),
        ("580.65.06, 9.0\n580.65.06, 7.0", "12"),
        ("535.104.05, 8.0", "12"),
        ("570.86.10, 12.0", "none"),
        ("515.43.04, 7.0", "none"),
        ("Failed to initialize NVML", "none"),
    ],
)
def test_cuda_follows_the_driver_and_the_card(plug_in, cards, cuda):
    plug_in(cards)
    assert bootstrap.detect_cuda() == cuda


def test_pip_runs_again_only_when_requirements_change(make, tmp_path):
    assert make()[1] == ["-m pip install -r requirements.txt -r requirements-compile.txt -e ."]
    assert make()[1] == []
    with (tmp_path / "requirements.txt").open("a") as requirements:
        requirements.write("six\n")
    assert len(make()[1]) == 1


def test_the_emulator_is_built_ahead_but_need_not_be(make, tmp_path):
    make()
    assert "compiler.runtime()" in (tmp_path / "pip.log").read_text()
    (tmp_path / "offline").touch()  # now whatever .venv's Python is asked fails
    assert make()[0].returncode == 0


def test_a_choice_on_the_login_node_holds_on_the_compute_node(make, plug_in):
    _, (torch, rest, profiler) = make("CUDA=12")
    assert "cu126 torch==2.13.0" in torch
    assert "requirements-cuda12.txt" in rest
    assert "--no-deps" in profiler
    plug_in("580.65.06, 9.0")
    result, commands = make()
    assert (result.returncode, commands) == (0, [])
    assert "requirements-cuda13.txt" in make("CUDA=auto")[1][0]


def test_a_node_with_no_driver_keeps_a_detected_install(make, plug_in):
    plug_in("580.65.06, 9.0")
    assert "requirements-cuda13.txt" in make()[1][0]
    plug_in("No devices were found")
    assert make()[1] == []


def test_a_failed_install_says_what_to_do_and_is_tried_again(make, tmp_path):
    (tmp_path / "offline").touch()
    result, _ = make("CUDA=13")
    assert result.returncode != 0
    assert "make install CUDA=13" in result.stderr
    (tmp_path / "offline").unlink()
    assert len(make("CUDA=13")[1]) == 1


def test_a_failed_change_of_cuda_keeps_the_old_environment(make, tmp_path, monkeypatch):
    def offline(command, check):
        raise subprocess.CalledProcessError(1, command)

    old_cupy = tmp_path / ".venv/lib/python3/site-packages/cupy_cuda13x-14.dist-info"
    old_cupy.mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "run", offline)
    monkeypatch.setattr(sys, "argv", ["bootstrap", "--cuda=12", "--cuda12-torch-index=unused"])
    with pytest.raises(SystemExit, match="-m venv"):
        bootstrap.main()
    assert old_cupy.exists()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("CUDA=11", "CUDA=12"), ("PYTHON=false", "3.11 or later"), ("OS=Windows_NT", "WSL2")],
)
def test_what_cannot_work_is_refused_before_pip_runs(make, setting, advice):
    result, commands = make(setting)
    assert result.returncode != 0
    assert advice in result.stderr
    assert commands == []
