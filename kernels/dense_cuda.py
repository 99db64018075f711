# lab: dense-cuda
import math
from pathlib import Path

import gpulab

THREADS, WARPS = 512, 8  # in a block of each kernel
FILL = 0.75  # of the threads that the GPU can hold: enough to keep its memory busy
FEWEST_ROWS = 16  # in a slice, or adding up the slices would rival the product itself

sliced = gpulab.cuda(Path(__file__).with_name("dense_cuda.cu"))


def layer(y: gpulab.Array, x: gpulab.Array, w: gpulab.Array, slices: int | None) -> None:
    inputs, outputs = w.shape
    across = math.ceil(outputs / THREADS)
    if slices is None:
        gpu = gpulab.device()
        blocks = int(FILL * gpu.multiprocessors * gpu.threads_per_multiprocessor / THREADS)
        slices = max(1, min(blocks // across, inputs // FEWEST_ROWS))
    partial = gpulab.empty((outputs, slices), "float64")
    sliced.sum_slices((across, slices), THREADS, (partial, x, w, inputs, outputs))
    sliced.finish(math.ceil(outputs / WARPS), (32, WARPS), (y, partial, slices, outputs))


def forward(
    y: gpulab.Array, x: gpulab.Array, w1: gpulab.Array, w2: gpulab.Array, slices: int | None = None
) -> None:
    hidden = gpulab.empty(w1.shape[1], "float64")
    layer(hidden, x, w1, slices)
    layer(y, hidden, w2, slices)
