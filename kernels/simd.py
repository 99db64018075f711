# lab: simd
import math
from pathlib import Path

import gpulab

strips = gpulab.c(Path(__file__).with_name("simd.c"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    packed = gpulab.empty((math.ceil(M / 12) * 12, C, K, K))  # whole groups of MAPS, if 6 or 12
    strips.conv_forward(y, x, k, packed, B, M, C, H, W, K)
