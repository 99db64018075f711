# lab: rnn-panels
from pathlib import Path

import gpulab
from gpulab import Array

panels = gpulab.c(Path(__file__).with_name("rnn_panels.c"))
SPLITS = {"either": 0, "batch": 1, "units": 2}


def forward(
    y: Array,
    x: Array,
    w_ih: Array,
    w_hh: Array,
    b_ih: Array,
    b_hh: Array,
    h0: Array,
    c0: Array | None = None,  # only an LSTM has one
    split: str = "either",
) -> None:
    c, G = None, 1
    if c0 is not None:
        c, G = gpulab.empty(c0.shape), 4
        gpulab.copy(c, c0)
    sizes = (*x.shape, y.shape[2], G)
    panels.recurrent_forward(y, c, x, w_ih, w_hh, b_ih, b_hh, h0, *sizes, SPLITS[split])
