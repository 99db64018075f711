# lab: unroll
import math
from pathlib import Path

import gpulab

unroll = gpulab.cuda(Path(__file__).with_name("unroll.cu"))


def forward(
    y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, tile: int = 16, block: int = 256
) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    L, N = C * K * K, (H - K + 1) * (W - K + 1)
    module = unroll.define(TILE=tile)
    # BEGIN SOLUTION
    unrolled = gpulab.empty((L, N))  # every image uses it in turn
    tiles = (math.ceil(N / tile), math.ceil(M / tile))
    for b in range(B):
        module.unroll_image(math.ceil(C * N / block), block, (unrolled, x[b], C, H, W, K))
        module.multiply(tiles, (tile, tile), (y[b], k, unrolled, M, L, N))
    # END SOLUTION
