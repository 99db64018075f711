# lab: dense-columns
from pathlib import Path

import gpulab

by_columns = gpulab.c(Path(__file__).with_name("dense_columns.c"))


def forward(y: gpulab.Array, x: gpulab.Array, w1: gpulab.Array, w2: gpulab.Array) -> None:
    hidden = gpulab.empty(w1.shape[1], "float64")
    by_columns.layer(hidden, x, w1, *w1.shape)
    by_columns.layer(y, hidden, w2, *w2.shape)
