# lab: coarsened
import math
from pathlib import Path

import gpulab

coarse = gpulab.cuda(Path(__file__).with_name("coarsened.cu"))


def forward(
    y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, maps: int = 4, block: int = 128
) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    N = (H - K + 1) * (W - K + 1)
    kernel = coarse.define(MAPS=maps, K=K).conv_coarsened
    # BEGIN SOLUTION
    kernel((B, math.ceil(M / maps), math.ceil(N / block)), block, (y, x, k, M, C, H, W))
    # END SOLUTION
