# lab: dense-numpy
import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


def forward(y: Doubles, x: Doubles, w1: Doubles, w2: Doubles) -> None:
    # BEGIN SOLUTION
    hidden = np.maximum(x @ w1, 0)
    y[...] = np.maximum(hidden @ w2, 0)
    # END SOLUTION
