# lab: batched
import math
from pathlib import Path

import gpulab

batched = gpulab.cuda(Path(__file__).with_name("batched.cu"))


def forward(
    y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, tile: int = 16, budget_mib: int = 256
) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    L, N = C * K * K, (H - K + 1) * (W - K + 1)
    module = batched.define(TILE=tile)
    # BEGIN SOLUTION
    fit = budget_mib * 2**20 // (4 * L * N)
    chunk = max(1, min(fit, B, 65_535))  # grid z goes no higher
    unrolled = gpulab.empty((chunk, L, N))
    for first in range(0, B, chunk):
        x_part, y_part = x[first : first + chunk], y[first : first + chunk]
        images = len(x_part)  # the last chunk may be short
        grid = (math.ceil(C * N / 256), 1, images)
        module.unroll_images(grid, 256, (unrolled, x_part, C, H, W, K))
        grid = (math.ceil(N / tile), math.ceil(M / tile), images)
        module.multiply_each(grid, (tile, tile), (y_part, k, unrolled, M, L, N))
    # END SOLUTION
