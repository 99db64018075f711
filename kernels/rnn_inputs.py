# lab: rnn-inputs
import math
from pathlib import Path

import gpulab
from gpulab import Array

projection = gpulab.cuda(Path(__file__).with_name("rnn_inputs.cu"))


def forward(z: Array, x: Array, w_ih: Array, b_ih: Array, b_hh: Array) -> None:
    T, B, N = z.shape

    def grid(parts: int) -> tuple[int, int]:
        return math.ceil(T * B / (64 * parts)), math.ceil(N / (64 * parts))

    # Large tiles reuse more, but only if there are enough of them for every SM.
    parts = 2 if math.prod(grid(2)) >= gpulab.device().multiprocessors else 1
    module = projection.define(I=x.shape[2], N=N, PARTS=parts)
    module.project(grid(parts), 256, (z, x, w_ih, b_ih, b_hh, T * B))
