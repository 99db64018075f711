# lab: constant
import math
from pathlib import Path

import gpulab

constant = gpulab.cuda(Path(__file__).with_name("constant.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, tile: int = 16) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    H_out, W_out = H - K + 1, W - K + 1
    module = constant.define(TILE=tile)  # each set of macros is a module with its own `filters`
    # BEGIN SOLUTION
    module.set_constant("filters", k)
    tiles = math.ceil(H_out / tile) * math.ceil(W_out / tile)
    floats = (tile + K - 1) ** 2
    module.conv_constant((B, M, tiles), (tile, tile), (y, x, M, C, H, W, K), shared_mem=4 * floats)
    # END SOLUTION
