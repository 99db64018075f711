# lab: dense-rows
from pathlib import Path

import gpulab

by_rows = gpulab.c(Path(__file__).with_name("dense_rows.c"))


def forward(y: gpulab.Array, x: gpulab.Array, w1: gpulab.Array, w2: gpulab.Array) -> None:
    hidden = gpulab.empty(w1.shape[1], "float64")
    by_rows.layer(hidden, x, w1, *w1.shape)
    by_rows.layer(y, hidden, w2, *w2.shape)
