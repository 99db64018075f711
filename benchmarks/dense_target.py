"""The threaded C of chapter 12 against NumPy and BLAS, on the whole network and the same threads.

The versions take turns on one copy of the weights, since a shared machine's bandwidth drifts.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import gpulab
from gpulab.catalog.dense import CHECKSUM, WHOLE
from gpulab.cells.solution import SolutionLike, resolve
from gpulab.machine import cpu
from gpulab.measure.subject import Subject
from gpulab.toolchain import blas
from gpulab.worker.backend import CpuBackend
from gpulab.worker.program import Program, bind, compile_plans
from gpulab.worker.runners import PlanRunner
from gpulab.worker.workspace import Workspace

ROUNDS = 31
SETTLE = 0.2  # seconds for the last library's threads to stop spinning

# On some processors MKL keeps dgemv to one thread, however many it is offered.
SHARED_OUT = gpulab.c("""
#include <gpulab_blas.h>
#include <omp.h>

void layer(double* y, const double* x, const double* w, long inputs, long outputs) {
  for (long j = 0; j < outputs; j++) y[j] = 0.0;
#pragma omp parallel reduction(+ : y[:outputs])
  {
    const long first = inputs * omp_get_thread_num() / omp_get_num_threads();
    const long end = inputs * (omp_get_thread_num() + 1) / omp_get_num_threads();
    cblas_dgemv(CblasRowMajor, CblasTrans, end - first, outputs, 1.0, w + first * outputs, outputs,
                x + first, 1, 0.0, y, 1);
  }
  for (long j = 0; j < outputs; j++) y[j] = y[j] > 0.0 ? y[j] : 0.0;
}
""")


def shared_out(y: gpulab.Array, x: gpulab.Array, w1: gpulab.Array, w2: gpulab.Array) -> None:
    hidden = gpulab.empty(w1.shape[1], "float64")
    SHARED_OUT.layer(hidden, x, w1, *w1.shape)
    SHARED_OUT.layer(y, hidden, w2, *w2.shape)


def compiled(solution: SolutionLike) -> Program:
    (program,) = compile_plans([Subject.of(solution, "dense-blas", {}).plan(WHOLE, None)], None)
    bind(program, None, None)
    return program


def timed(run: Callable[[], None], workspace: Workspace) -> tuple[float, float]:
    """Seconds, and busy cores."""
    time.sleep(SETTLE)
    run()  # wakes its own threads
    workspace.poison()
    busy, start = time.process_time(), time.perf_counter()
    run()
    seconds, busy = time.perf_counter() - start, time.process_time() - busy
    if not abs(WHOLE.checksum(workspace.read) / CHECKSUM - 1) < 1e-12:
        raise SystemExit(f"The checksum is {WHOLE.checksum(workspace.read)}, not {CHECKSUM}.")
    return seconds, busy / seconds


def main() -> None:
    backend, library = CpuBackend(), blas.find().name
    programs = {
        "C with OpenMP and SIMD": compiled("dense-threads"),
        library: compiled("dense-blas"),
        f"{library}, a call a thread": compiled(shared_out),
    }
    buffers = programs[library].plan.buffers
    with Workspace(buffers, backend.allocate, None, WHOLE) as workspace:
        workspace.new_inputs()
        runs = {name: PlanRunner(p, workspace, backend).run for name, p in programs.items()}
        runs["NumPy"] = partial(resolve("dense-numpy"), *map(workspace.array, range(4)))
        rounds = [[timed(run, workspace) for run in runs.values()] for _ in range(ROUNDS)]
    print(f"{cpu.processor().name}, {cpu.cores()} cores; medians of {ROUNDS} rounds")
    for index, name in enumerate(runs):
        seconds, busy = map(statistics.median, zip(*(row[index] for row in rounds), strict=True))
        low, ratio, high = statistics.quantiles(row[index][0] / row[0][0] for row in rounds)
        speed = f"; ours is {ratio:.2f}× as fast (quartiles {low:.2f}, {high:.2f})" * bool(index)
        print(f"{name:<38}{seconds * 1e3:6.1f} ms, {busy:.1f} cores busy{speed}")


if __name__ == "__main__":
    main()
