# lab: repair-rows
import math
from pathlib import Path

import gpulab

rows = gpulab.cuda(Path(__file__).with_name("repair_rows.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    strips = math.ceil((H - K + 1) / 4) * (W - K + 1)  # ROWS is 4
    rows.conv_rows((B, M, math.ceil(strips / 64)), (64,), (y, x, k, M, C, H, W, K))
