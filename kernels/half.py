# lab: half
import math
from pathlib import Path

import gpulab

tiles = gpulab.cuda(Path(__file__).with_name("half.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, warps: int = 4) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    N = (H - K + 1) * (W - K + 1)
    grid = (B, math.ceil(N / (16 * warps)), math.ceil(M / 8))
    tiles.define(K=K).conv_half(grid, (32, warps), (y, x, k, M, C, H, W))
