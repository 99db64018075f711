"""Timing a recurrent layer with both splits, for each number of threads or of MPI ranks."""

import random
from itertools import product
from typing import Any

from gpulab import units
from gpulab.catalog.recurrent import STUDIED_SPLITS, Recurrence
from gpulab.toolchain import cc
from gpulab.worker import channel
from gpulab.worker.backend import loaded_library
from gpulab.worker.recurrent import mpiexec
from gpulab.worker.recurrent.native import Native, source_of
from gpulab.worker.recurrent.sample import Sample
from gpulab.worker.recurrent.threads import time_threads
from gpulab.worker.task import Task

MPI_START = 30  # seconds


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    with_mpi = request["means"] == "ranks"
    if with_mpi:
        mpiexec.find_mpiexec()
    task, seed = Task(request, result), random.getrandbits(63)
    case = max(task.cases, key=lambda case: case.limit)
    compiled = case.program.modules[case.program.plan.sources.index(source_of(case.program.plan))]
    native = Native(loaded_library(compiled))
    samples = [Sample(c.problem, seed) for c in task.cases if isinstance(c.problem, Recurrence)]
    result["points"] = []
    for count in request["counts"] if with_mpi or cc.has_openmp() else [1]:
        if with_mpi:
            # Beyond mpiexec's own limit, which gives the better message.
            channel.running(f"running {units.count(count, 'rank')}", 2 * MPI_START + case.limit)
            limit = (MPI_START + case.limit) * request["patience"]
            timings = mpiexec.time_ranks(compiled.binary, samples, seed, count, limit)
        else:
            timings = time_threads(native, samples, count, case.limit)
        for (sample, split), timing in zip(product(samples, STUDIED_SPLITS), timings, strict=True):
            problem = sample.problem
            pieces = problem.B if split == "batch" else native.panels(problem)
            curve = {"case": problem.label, "steps": problem.T, "split": split, "pieces": pieces}
            result["points"].append(curve | {"processors": count} | timing)
