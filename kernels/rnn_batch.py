# lab: rnn-batch
from pathlib import Path

import gpulab
from gpulab import Array

sequences = gpulab.c(Path(__file__).with_name("rnn_batch.c"))


def forward(
    y: Array, x: Array, w_ih: Array, w_hh: Array, b_ih: Array, b_hh: Array, h0: Array
) -> None:
    sequences.rnn_forward(y, x, w_ih, w_hh, b_ih, b_hh, h0, *x.shape, y.shape[2])
