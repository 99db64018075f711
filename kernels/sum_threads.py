# lab: sum-threads
from pathlib import Path

import gpulab

threads = gpulab.c(Path(__file__).with_name("sum_threads.c"))


def forward(total: gpulab.Array, x: gpulab.Array) -> None:
    threads.sum(total, x, x.size)
