# lab: cpu
from pathlib import Path

import gpulab

loops = gpulab.c(Path(__file__).with_name("cpu.c"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    loops.conv_forward(y, x, k, B, M, C, H, W, K)
