"""Imports run one way: from cells and plans, through the worker and the store, to the display."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

LABS = Path(__file__).parents[1] / "labs"
LAYERS = [
    "errors journal units project files machine settings turns",
    "network",
    "plan",
    "loading",
    "catalog toolchain cells",
    "emulator coursework",
    "worker library",
    "store",
    "measure",
    "display",
    "api operators lesson dense_lesson training_lesson magics builder handout submission "
    "grading cli __init__ __main__",
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("part", RANK)
def test_nothing_imports_from_a_later_layer(part):
    paths = [*LABS.glob(f"{part}.py"), *LABS.glob(f"{part}/**/*.py")]
    names = [name.split(".") for path in paths for name in imported(path)]
    assert paths and all(RANK[n[1]] <= RANK[part] for n in names if n[0] == "gpulab" and n[1:])


def test_measuring_loads_nothing_heavy():
    code = (
        "import sys, gpulab.measure.engine, gpulab.worker.jobs.evaluate, gpulab.api\n"
        "print(sorted({'matplotlib', 'pandas', 'torch', 'cupy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
