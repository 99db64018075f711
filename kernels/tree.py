# lab: tree
import math
from pathlib import Path

import gpulab

tree = gpulab.cuda(Path(__file__).with_name("tree.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, slices: int = 4) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    slices = min(slices, 2 ** (C - 1).bit_length())  # more would have no channel
    grid = (B, M, math.ceil((H - K + 1) * (W - K + 1) / 32))
    tree.define(SLICES=slices).conv_tree(grid, (32, slices), (y, x, k, M, C, H, W, K))
