# lab: repair-pixels
from pathlib import Path

import gpulab

pixels = gpulab.cuda(Path(__file__).with_name("repair_pixels.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    pixels.conv_rounds((B, M), (256,), (y, x, k, M, C, H, W, K), shared_mem=4 * K * K)
