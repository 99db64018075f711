# lab: dense-threads
from pathlib import Path

import gpulab

team = gpulab.c(Path(__file__).with_name("dense_threads.c"))


def forward(y: gpulab.Array, x: gpulab.Array, w1: gpulab.Array, w2: gpulab.Array) -> None:
    hidden = gpulab.empty(w1.shape[1], "float64")
    team.layer(hidden, x, w1, *w1.shape)
    team.layer(y, hidden, w2, *w2.shape)
