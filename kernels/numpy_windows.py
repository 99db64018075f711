# lab: numpy
import numpy as np
from numpy.typing import NDArray


def forward(y: NDArray[np.float32], x: NDArray[np.float32], k: NDArray[np.float32]) -> None:
    M, C, K, _ = k.shape
    # BEGIN SOLUTION
    # windows[b, c, h, w] is the K x K patch at (h, w). It is a view: nothing is copied yet.
    windows = np.lib.stride_tricks.sliding_window_view(x, (K, K), axis=(2, 3))
    filters = k.reshape(M, C * K * K)
    for b in range(len(x)):
        patches = windows[b].transpose(0, 3, 4, 1, 2).reshape(C * K * K, -1)  # a column per pixel
        y[b] = (filters @ patches).reshape(y.shape[1:])
    # END SOLUTION
