# lab: shared
import math
from pathlib import Path

import gpulab

tiled = gpulab.cuda(Path(__file__).with_name("shared.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, tile: int = 16) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    H_out, W_out = H - K + 1, W - K + 1
    kernel = tiled.define(TILE=tile).conv_shared
    # BEGIN SOLUTION
    tiles = math.ceil(H_out / tile) * math.ceil(W_out / tile)
    floats = (tile + K - 1) ** 2 + K * K
    kernel((B, M, tiles), (tile, tile), (y, x, k, M, C, H, W, K), shared_mem=4 * floats)
    # END SOLUTION
