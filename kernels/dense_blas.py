# lab: dense-blas
from pathlib import Path

import gpulab

blas = gpulab.c(Path(__file__).with_name("dense_blas.c"))


def forward(y: gpulab.Array, x: gpulab.Array, w1: gpulab.Array, w2: gpulab.Array) -> None:
    hidden = gpulab.empty(w1.shape[1], "float64")
    blas.layer(hidden, x, w1, *w1.shape)
    blas.layer(y, hidden, w2, *w2.shape)
