# lab: repair-threads
import math
from pathlib import Path

import gpulab

threads = gpulab.cuda(Path(__file__).with_name("repair_threads.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    team, outputs = 8, 16  # as in the kernel
    blocks = math.ceil((H - K + 1) * (W - K + 1) / outputs)
    threads.conv_teams((B, M, blocks), (team, outputs), (y, x, k, M, C, H, W, K))
