"""What gpulab.conv2d launches: the fastest kernel that takes the shape."""

import math
from pathlib import Path

import gpulab

general = gpulab.cuda(Path(__file__).with_name("conv2d_general.cu"))
warpgroup = gpulab.cuda(Path(__file__).with_name("conv2d_warpgroup.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, precision: str = "fp32") -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    pieces = 2 if precision == "fp32" else 1
    if B < 2**31 and suits_warpgroups(C, M, H, W, K, pieces):
        on_warpgroups(y, x, k, pieces)
    elif B < 2**31 and suits_tensor_cores(C, M, H, W, K, pieces):
        gpulab.solution("split")(y, x, k, pieces=pieces)
    elif B < 2**31 and suits_register_tiles(y, x, k):
        gpulab.solution("tuned")(y, x, k)
    else:
        threads = y.size // M * math.ceil(M / 4)
        blocks = min(math.ceil(threads / 256), 2**20)
        general.conv_general(blocks, 256, (y, x, k, B, M, C, H, W, K))


def on_warpgroups(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, pieces: int) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    # wgmma names every register, and inline PTX has no loops.
    n = K * M // 2
    d, a = (", ".join(f"%{i}" for i in numbers) for numbers in (range(n), range(n, n + 4)))
    module = warpgroup.define(C=C, M=M, H=H, W=W, K=K, PIECES=pieces).define(
        OPERANDS=f'"m64n{K * M}k16.f32.f16.f16 {{{d}}}, {{{a}}}, %{n + 4}, %{n + 5}"',
        SUMS=", ".join(f'"+f"(d[{i}])' for i in range(n)),
    )
    blocks = min(B, 2 * gpulab.device().multiprocessors)
    module.conv_warpgroup(blocks, 128, (y, x, k, B), warpgroup_bytes(C, M, H, W, K, pieces))


def warpgroup_bytes(C: int, M: int, H: int, W: int, K: int, pieces: int) -> int:
    """The parts of its struct Shared, with room for alignment."""
    filters = pieces * math.ceil(C // 4 * K / 4) * K * M * 32
    return filters + 4 * M * ((H - K + 1) * (W - K + 1) + 1) + 128


def suits_warpgroups(C: int, M: int, H: int, W: int, K: int, pieces: int) -> bool:
    gpu = gpulab.device()
    each = warpgroup_bytes(C, M, H, W, K, pieces) + gpu.reserved_shared_per_block
    return (
        gpu.arch == 90
        and pieces == 2  # with one, the memory is the limit
        and C % 4 == M % 8 == 0
        and 16 <= K * C <= 64  # a row's windows fit in registers
        and 64 <= K * M <= 120  # and so do its sums; fewer would leave the tensor cores idle
        and 16 < W - K + 1 <= 32  # half a tile's rows
        and H - K + 1 > 2  # two rows for each half
        and 2 * each <= gpu.shared_per_multiprocessor
    )


def suits_tensor_cores(C: int, M: int, H: int, W: int, K: int, pieces: int) -> bool:
    gpu = gpulab.device()
    warps, pixels = math.ceil((W - K + 1) / 8), (H + K) // 2 * W + 14
    return (
        gpu.arch >= 75
        and C % 2 == M % 8 == 0
        and K <= 7
        and 16 <= K * C <= 96  # at least a step; and the weights fit in registers
        and H <= 48  # every row is unrolled
        and warps <= 8
        and 2 * C * math.ceil(pixels / (32 * warps)) <= 160  # so does the image, on its way in
        and pieces * pixels * C * 4 + 128 <= gpu.shared_per_block
    )


def suits_register_tiles(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> bool:
    return (
        k.nbytes <= 65_536  # constant memory
        and k.shape[2] <= 9  # every tap is unrolled
        and k[0].size <= 1_024  # a longer sum in one variable would lose accuracy
        and max(x[0].size, y[0].size) < 2**31
        and y[:, 0].size < 2**38  # the grid
    )
