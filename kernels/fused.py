# lab: fused
import math
from pathlib import Path

import gpulab

fused = gpulab.cuda(Path(__file__).with_name("fused.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, tile: int = 16) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    N = (H - K + 1) * (W - K + 1)
    kernel = fused.define(TILE=tile, K=K).conv_fused
    # BEGIN SOLUTION
    kernel((B, math.ceil(M / tile), math.ceil(N / tile)), (tile, tile), (y, x, k, M, C, H, W))
    # END SOLUTION
