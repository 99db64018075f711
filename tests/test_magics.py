"""The lab as a student meets it: in a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from gpulab.cells.sync import reference_cells

C_CELL, LAUNCHER = reference_cells("cpu").values()
CELLS = {
    "import": "import gpulab",
    "broken": "%%c loops\nvoid f(void) {\n  int a = b;\n}",
    "no name": "%%cuda\n__global__ void f() {}",
    "broken cuda": "%%cuda conv\n__global__ void f() {\n  int a = b;\n}",
    "macro to come": "%%cuda conv\n__global__ void f() { __shared__ int a[TILE]; }",
    "c": C_CELL,
    "launcher": LAUNCHER,
    "check": "gpulab.check(forward)",
    "other lab": "gpulab.check(forward, lab='numpy')",
    "sleeper": "%%c sleeper --threads 1 -O1\n#include <unistd.h>\nvoid f() { _exit(sleep(2)); }",
    "long": "gpulab.check(lambda y, x, k: sleeper.f())",
    "numpy": reference_cells("numpy")[None],
    "numpy check": "gpulab.check(forward)",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    folder = {"metadata": {"path": tmp_path_factory.mktemp("course")}}
    NotebookClient(notebook, allow_errors=True, resources=folder).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def traceback(outputs):
    (error,) = outputs
    return "\n".join(error.traceback)


def test_a_compile_error_shows_the_cell_s_line_and_no_traceback(outputs):
    assert traceback(outputs["broken"]).startswith("Compile error at line 3 of the %%c loops cell")


@pytest.mark.nvrtc
def test_cuda_cells_are_compiled_at_once(outputs):
    assert "line 3 of the %%cuda conv cell" in traceback(outputs["broken cuda"])
    assert "with the launcher's macros" in outputs["macro to come"][0].text


def test_a_magic_without_a_name(outputs):
    assert "%%cuda NAME" in traceback(outputs["no name"])


def test_the_lab_is_read_from_the_cell(outputs):
    assert outputs["c"] == []
    assert "C loops: passed" in outputs["check"][-1].data["text/html"]
    assert "NumPy: passed" in outputs["numpy check"][-1].data["text/plain"]


def test_another_lab_s_forward_is_not_checked_by_mistake(outputs):
    assert "launcher of lab cpu, not of lab numpy" in traceback(outputs["other lab"])


def test_long_work_shows_progress_and_clears_it(outputs):
    progress, result = outputs["long"]
    assert progress.metadata["gpulab"] == {"progress": True} and progress.data["text/plain"] == ""
    assert "failed (crash)" in result.data["text/plain"]
