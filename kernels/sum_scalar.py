# lab: sum-scalar
from pathlib import Path

import gpulab

scalar = gpulab.c(Path(__file__).with_name("sum_scalar.c"))


def forward(total: gpulab.Array, x: gpulab.Array) -> None:
    scalar.sum(total, x, x.size)
