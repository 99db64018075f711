"""What gpulab.conv2d launches: the fastest kernel that takes the shape."""

import math
from pathlib import Path

import gpulab

general = gpulab.cuda(Path(__file__).with_name("conv2d_general.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, precision: str = "fp32") -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    pieces = 2 if precision == "fp32" else 1
    if B < 2**31 and suits_tensor_cores(C, M, H, W, K, pieces):
        gpulab.solution("split")(y, x, k, pieces=pieces)
    elif B < 2**31 and suits_register_tiles(y, x, k):
        gpulab.solution("tuned")(y, x, k)
    else:
        threads = y.size // M * math.ceil(M / 4)
        blocks = min(math.ceil(threads / 256), 2**20)
        general.conv_general(blocks, 256, (y, x, k, B, M, C, H, W, K))


def suits_tensor_cores(C: int, M: int, H: int, W: int, K: int, pieces: int) -> bool:
    gpu = gpulab.device()
    warps = M // 8 * math.ceil((W - K + 1) / 16)
    return (
        gpu.arch >= 75
        and C % 2 == M % 8 == 0
        and K <= 7
        and 16 <= K * C <= 96  # at least a step; and the weights fit in registers
        and H <= 48  # every row is unrolled
        and warps <= 8
        and C * math.ceil((H * W + 24) / (32 * warps)) <= 128  # so does the image, on its way in
        and pieces * (H * W + 24) * C * 2 + 8_192 <= gpu.shared_per_block  # with a row of y
    )


def suits_register_tiles(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> bool:
    return (
        k.nbytes <= 65_536  # constant memory
        and k.shape[2] <= 9  # every tap is unrolled
        and k[0].size <= 1_024  # a longer sum in one variable would lose accuracy
        and max(x[0].size, y[0].size) < 2**31
        and y[:, 0].size < 2**38  # the grid
    )
