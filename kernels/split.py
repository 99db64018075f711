# lab: split
import math
from pathlib import Path
from typing import Any

import gpulab

strips = gpulab.cuda(Path(__file__).with_name("split.cu"))


def forward(
    y: gpulab.Array,
    x: gpulab.Array,
    k: gpulab.Array,
    pieces: int = 2,
    blocks: int | None = None,
    band: int | None = None,
    stream: Any = None,
) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    H_out, W_out = H - K + 1, W - K + 1
    if C == 1:  # layer 1 waits for its writes, and tensor cores cannot hurry those
        gpulab.solution("tuned")(y, x, k)
        return

    if C % 2 or M % 8:
        raise ValueError(f"conv_split takes channels in pairs and maps in eights, not {C} and {M}")

    gpu = gpulab.device()
    warps = M // 8 * math.ceil(W_out / 16)
    # The parts of struct Shared: what is fixed, with room for alignment, and one row of the band.
    fixed_bytes = pieces * (H * W + 24) * C * 2 + 16 * M + 4 * warps + 24
    row_bytes = warps * 8 * 16 * 4
    registers = pieces * (K * (2 * math.ceil(K * C / 16) + 4) + 8) + 24

    def rows_with(n: int) -> int:
        """How many rows of y fit beside the image, with n blocks on an SM."""
        share = gpu.shared_per_multiprocessor // n - gpu.reserved_shared_per_block
        return (min(share // 256 * 256, gpu.shared_per_block) - fixed_bytes) // row_bytes

    def fit(n: int) -> bool:
        """Each of an SM's four schedulers has 512 registers a lane, for all its warps."""
        return math.ceil(n * warps / 4) * registers <= 512 and rows_with(n) >= min(H_out, 4)

    blocks = blocks or max(filter(fit, range(2, 5)), default=1)
    band = band or math.ceil(H_out / math.ceil(H_out / max(1, rows_with(blocks))))  # even bands
    module = strips.define(C=C, M=M, H=H, W=W, K=K, PIECES=pieces, BAND=band, BLOCKS=blocks)
    module.prepare_filters(M, 32, (k,), stream=stream)
    module.conv_split(B, 32 * warps, (y, x, k), fixed_bytes + band * row_bytes, stream)
