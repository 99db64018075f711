# lab: atomic
import math
from pathlib import Path

import gpulab

atomic = gpulab.cuda(Path(__file__).with_name("atomic.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, slices: int = 4) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    grid = (B, M, math.ceil((H - K + 1) * (W - K + 1) / 32))
    # BEGIN SOLUTION
    y.fill(0)  # the kernel only adds
    atomic.conv_atomic(grid, (32, min(slices, C)), (y, x, k, M, C, H, W, K))
    # END SOLUTION
