"""The wheel is complete, and builds a report far from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat import v4
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpulab.handout.assembly import assemble
from gpulab.handout.delivery import manifest_of
from gpulab.handout.manifest import Manifest

CHECKOUT = Path(__file__).parents[1]
FOLDERS = {
    "labs": "gpulab",
    "kernels": "gpulab/kernels",
    "data": "gpulab/data",
    "book": "gpulab/course/book",
    "docs": "gpulab/course/docs",
}
FILES = ["*.toml", "*.yml", "*.txt", "setup.py", "MANIFEST.in", "Makefile", "LICENSE", "README.md"]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The checkout, with a one-page book so that building it is quick."""
    folder = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        unwanted = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(CHECKOUT / name, folder / name, ignore=unwanted)
    for path in (path for pattern in FILES for path in CHECKOUT.glob(pattern)):
        shutil.copy(path, folder)
    cells = [v4.new_markdown_cell("# Front"), v4.new_code_cell("import gpulab; gpulab.__file__")]
    nbformat.write(v4.new_notebook(cells=cells), folder / "book" / "index.ipynb")
    (folder / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    """The files of a wheel, which `build` makes from the source distribution."""
    folder = tmp_path_factory.mktemp("installed")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", source / "dist"]
    subprocess.run(command, cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.mark.parametrize("name", FOLDERS)
def test_the_wheel_lacks_no_file(source, installed, name):
    files = [path.relative_to(source / name) for path in source.glob(f"{name}/**/*")]
    assert files
    packaged = installed / FOLDERS[name]
    assert [f for f in files if (source / name / f).is_file() and not (packaged / f).exists()] == []


def test_the_wheel_builds_a_report_in_an_empty_folder(installed, tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "gpulab", "build"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert str(installed) in (tmp_path / "_build/html/book/index.html").read_text()
    assert (tmp_path / "course.toml").read_bytes() == (CHECKOUT / "course.toml").read_bytes()


def test_the_wheel_makes_the_same_handout_as_the_checkout(installed, tmp_path):
    shutil.copytree(CHECKOUT / "book", tmp_path / "book")
    for name in ("_config.yml", "_toc.yml", "course.toml"):
        shutil.copy(CHECKOUT / name, tmp_path)
    command = [sys.executable, "-m", "gpulab", "handout", "out", "--milestone", "1"]
    settings = {**os.environ, "PYTHONPATH": str(installed)}
    subprocess.run(command, cwd=tmp_path, env=settings, check=True)
    wanted = Manifest().after(assemble(CHECKOUT, CHECKOUT / "course.toml", "1"))
    assert manifest_of(tmp_path / "out") == wanted


def test_every_dependency_has_a_pin_that_satisfies_it():
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    pinned = [Requirement(line) for line in lines if line and not line.startswith("#")]
    pins = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pinned}
    extras = PROJECT["optional-dependencies"]
    for needed in map(Requirement, PROJECT["dependencies"] + extras["lab"] + extras["dev"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier


def test_a_mac_is_asked_for_nothing_from_nvidia():
    lines = [*PROJECT["dependencies"], *sum(PROJECT["optional-dependencies"].values(), [])]
    for path in CHECKOUT.glob("requirements*.txt"):
        lines += path.read_text().splitlines()
    nvidia = [Requirement(x) for x in lines if x.startswith(("cuda", "cupy", "cupti", "nvidia"))]
    assert nvidia
    mac = {"sys_platform": "darwin"}
    assert [str(r) for r in nvidia if r.marker is None or r.marker.evaluate(mac)] == []
