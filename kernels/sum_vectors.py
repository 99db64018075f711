# lab: sum-vectors
from pathlib import Path

import gpulab

vectors = gpulab.c(Path(__file__).with_name("sum_vectors.c"))


def forward(total: gpulab.Array, x: gpulab.Array) -> None:
    vectors.sum(total, x, x.size)
