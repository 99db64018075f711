import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from gpulab.handout.assembly import assemble

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def handouts():
    """The real course's, by milestone."""
    return {m: assemble(CHECKOUT, CHECKOUT / "course.toml", m) for m in ("1", "2", "final")}


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def instructors(tmp_path, monkeypatch):
    """An instructor's course folder, which is the working one."""
    folder = tmp_path / "course"
    shutil.copytree(CHECKOUT / "book", folder / "book")
    for name in ("_config.yml", "_toc.yml", "course.toml"):
        shutil.copy(CHECKOUT / name, folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def fresh_python(tmp_path_factory):
    """Makes an environment that has gpulab's dependencies, and cannot import gpulab."""

    def make():
        home = tmp_path_factory.mktemp("machine")
        venv.create(home / "venv", symlinks=True)
        # Unlike a site folder, one that a .pth file names does not have its own .pth files run.
        (site,) = home.glob("venv/lib/*/site-packages")
        (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        python = home / "venv" / "bin" / "python"
        if subprocess.run([python, "-I", "-c", "import gpulab"], capture_output=True).returncode:
            return python
        return pytest.skip(f"gpulab is installed beside its dependencies, in {sys.prefix}")

    return make
