"""The stages between and after the convolutions. `xp` is the array module: NumPy or CuPy."""

from types import ModuleType
from typing import Any

from gpulab.network.weights import Weights

Array = Any  # of xp; CuPy is optional, so its type cannot be named


def activate_and_pool(xp: ModuleType, y1: Array) -> Array:
    """The second convolution's input: tanh, then a 2 x 2 max pool that drops an odd edge.

    tanh is increasing, so pooling first gives the same values for a quarter of the work.
    The result is the only array allocated.
    """
    B, M, H, W = y1.shape
    top, bottom = y1[:, :, 0 : H - 1 : 2], y1[:, :, 1:H:2]
    left, right = slice(0, W - 1, 2), slice(1, W, 2)
    x2 = xp.empty((B, M, H // 2, W // 2), xp.float32)
    xp.maximum(top[..., left], top[..., right], out=x2)
    xp.maximum(x2, bottom[..., left], out=x2)
    xp.maximum(x2, bottom[..., right], out=x2)
    return xp.tanh(x2, out=x2)


def classify(xp: ModuleType, y2: Array, weights: Weights) -> Array:
    """Each image's label, from the second convolution's output.

    The softmax is left out: it does not change which score is highest.
    """
    features = y2.reshape(len(y2), weights.dense1_weight.shape[1])
    hidden = features @ xp.asarray(weights.dense1_weight).T + xp.asarray(weights.dense1_bias)
    scores = xp.tanh(hidden) @ xp.asarray(weights.dense2_weight).T + xp.asarray(weights.dense2_bias)
    return scores.argmax(axis=1)
