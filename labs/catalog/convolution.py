"""The forward pass of a convolution layer."""

import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab import units
from gpulab.catalog.problem import MEAN_SQUARE, Problem, Reader, Values
from gpulab.network.architecture import Layer
from gpulab.plan.model import Buffer


@dataclass(frozen=True)
class Convolution(Problem):
    B: int
    C: int
    M: int
    H: int
    W: int
    K: int

    # Any order of float32 sums stays under 1e-6; one operand in half precision gives 2e-4.
    tolerance = (1e-5, 1e-4)
    axes = ("image", "map", "row", "column")

    @classmethod
    def of(cls, layer: Layer, images: int) -> "Convolution":
        return cls(images, **asdict(layer))

    def buffers(self) -> tuple[Buffer, ...]:
        B, C, M, H, W, K = self.B, self.C, self.M, self.H, self.W, self.K
        return (
            Buffer("y", (B, M, H - K + 1, W - K + 1), "float32", "output"),
            Buffer("x", (B, C, H, W), "float32", "input"),
            Buffer("k", (M, C, K, K), "float32", "input"),
        )

    @property
    def flops(self) -> int:
        return 2 * math.prod(self.buffers()[0].shape) * self.C * self.K**2

    @property
    def scale(self) -> float:
        return MEAN_SQUARE * math.sqrt(self.C * self.K**2)

    def expected(self, read: Reader, rows: range) -> Values:
        return convolve(read("x", rows), read("k", range(self.M)))

    def describe(self) -> str:
        return (
            f"{units.count(self.B, 'image')} with C={self.C}, M={self.M}, H={self.H}, "
            f"W={self.W}, K={self.K}"
        )


@dataclass(frozen=True)
class RoundedConvolution(Convolution):
    """Its operands may be rounded to half precision. Its sums may not."""

    tolerance = (1e-3, 1e-2)


def convolve(x: Values, k: Values) -> Values:
    windows = sliding_window_view(x, k.shape[2:], axis=(2, 3))  # B, C, H_out, W_out, K, K
    return np.stack([np.tensordot(k, image, ([1, 2, 3], [0, 3, 4])) for image in windows])
