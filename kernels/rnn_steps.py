# lab: rnn-steps
import math
from pathlib import Path

import gpulab
from gpulab import Array

steps = gpulab.cuda(Path(__file__).with_name("rnn_steps.cu"))


def forward(
    y: Array,
    x: Array,
    w_ih: Array,
    w_hh: Array,
    b_ih: Array,
    b_hh: Array,
    h0: Array,
    c0: Array | None = None,  # only an LSTM has one
    c: Array | None = None,  # where to leave its last cell state
) -> None:
    T, B, H = y.shape
    G = 1 if c0 is None else 4
    if c0 is not None and c is None:
        c = gpulab.empty((B, H))
    z = gpulab.empty((T, B, G * H))
    gpulab.solution("rnn-inputs")(z, x, w_ih, b_ih, b_hh)

    step, warps = steps.define(G=G).step, min(B, 8)
    for t in range(T):  # a launch begins when the one before has ended: that is the barrier
        before = (y[t - 1], c) if t else (h0, c0)
        step(math.ceil(B / warps) * H, (32, warps), (y[t], c, z[t], w_hh, *before, B, H))
