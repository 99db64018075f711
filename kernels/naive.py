# lab: naive
import math
from pathlib import Path

import gpulab

conv = gpulab.cuda(Path(__file__).with_name("naive.cu"))


def forward(
    y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, block_h: int = 16, block_w: int = 16
) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    H_out, W_out = H - K + 1, W - K + 1
    # BEGIN SOLUTION
    tiles = math.ceil(H_out / block_h) * math.ceil(W_out / block_w)
    conv.conv_forward((B, M, tiles), (block_w, block_h), (y, x, k, B, M, C, H, W, K))
    # END SOLUTION
