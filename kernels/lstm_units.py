# lab: lstm-units
from pathlib import Path

import gpulab
from gpulab import Array

hidden = gpulab.c(Path(__file__).with_name("lstm_units.c"))


def forward(
    y: Array, x: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, h0: Array, c0: Array
) -> None:
    c = gpulab.empty(c0.shape)  # c0 is an input, and must not change
    gpulab.copy(c, c0)
    hidden.lstm_forward(y, c, x, w_ih, w_hh, b_ih, b_hh, h0, *x.shape, y.shape[2])
