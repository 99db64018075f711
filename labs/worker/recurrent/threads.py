"""Timing the layer, and a bare barrier, with each number of OpenMP threads."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpulab import units
from gpulab.catalog.recurrent import STUDIED_SPLITS, repeats_of
from gpulab.plan.model import Source
from gpulab.toolchain import cc
from gpulab.worker import channel
from gpulab.worker.backend import loaded_library
from gpulab.worker.recurrent.native import Native, use_threads
from gpulab.worker.recurrent.sample import Sample

BARRIERS, BARRIER_REPEATS = 128, 11


def time_threads(
    native: Native, samples: Sequence[Sample], threads: int, limit: float
) -> list[dict[str, Any]]:
    channel.preparing("timing a barrier")
    barrier, timings = _barrier_seconds(threads), []
    for sample in samples:
        for split in STUDIED_SPLITS:
            how = f"{units.count(threads, 'thread')} splitting the {split}"
            seconds = []
            for _ in range(1 + repeats_of(sample.problem)):
                channel.running(f"running {sample.problem.label} with {how}", limit)
                sample.reset()
                start = time.perf_counter()
                native.forward(sample.addresses, sample.problem, threads, split)
                seconds.append(time.perf_counter() - start)
            channel.preparing("comparing the output")
            sample.verify(sample.y, how)
            timings.append({"seconds": seconds[1:], "sync": barrier if split == "units" else 0.0})
    return timings


def _barrier_seconds(threads: int) -> float:
    source = Source("c", Path(__file__).with_name("barriers.c").read_text())
    library, seconds = loaded_library(cc.compile_c(source)), []
    use_threads(library, threads)
    for _ in range(BARRIER_REPEATS):
        start = time.perf_counter()
        library.barriers(BARRIERS)
        seconds.append((time.perf_counter() - start) / BARRIERS)
    return statistics.median(seconds)
