"""Seconds from an edit to its verdict: a lab's cells are run with changed text, then checked."""

import os
import statistics
import tempfile
import time
import uuid

from IPython.core.interactiveshell import InteractiveShell

from gpulab.catalog.labs import CONVOLUTIONS
from gpulab.cells.sync import reference_cells

REPEATS = 3


def edit_and_check(shell: InteractiveShell, lab: str) -> float:
    start = time.perf_counter()
    for module, cell in reference_cells(lab).items():
        edit = f"\n// {uuid.uuid4()}" if module else ""  # so that no cache has this text
        shell.run_cell(cell + edit).raise_error()
    shell.run_cell(f"result = gpulab.check(forward, lab={lab!r})").raise_error()
    seconds = time.perf_counter() - start
    if not shell.user_ns["result"].passed:
        raise SystemExit(repr(shell.user_ns["result"]))
    return seconds


def main() -> None:
    shell = InteractiveShell.instance()
    shell.run_cell("import gpulab; gpulab.load_ipython_extension(get_ipython())")
    edit_and_check(shell, "naive")  # starts the worker
    shell.run_cell("print(gpulab.device().name)")
    for lab in (lab.name for lab in CONVOLUTIONS if lab.runs_on == "gpu"):
        times = [edit_and_check(shell, lab) for _ in range(REPEATS)]
        print(f"{lab:<10} median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(GPULAB_STORE=folder, GPULAB_CACHE=folder)
        os.environ.setdefault("GPULAB_EMULATOR", "off")
        main()
