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
    staged: bool | None = None,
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
    warps, steps = math.ceil(W_out / 8), math.ceil(K * C / 16)
    pixels = (H - H_out // 2) * W + 14
    # The parts of struct Shared, with room for alignment.
    image_bytes, maps_bytes = pieces * pixels * C * 4 + 4 * warps + 40, 8 * H_out * W_out * 4
    staged = image_bytes + maps_bytes <= gpu.shared_per_block if staged is None else staged
    shared_bytes = image_bytes + staged * maps_bytes
    loading = 2 * C * math.ceil(pixels / (32 * warps)) + 40
    multiplying = pieces * (K * (2 * steps + 5) + 4 * steps) + 16

    def fit(n: int) -> bool:
        """Each of an SM's four schedulers has 512 registers a lane, for all its warps."""
        has_room = (
            n * (shared_bytes + gpu.reserved_shared_per_block) <= gpu.shared_per_multiprocessor
        )
        return has_room and math.ceil(n * warps / 4) * max(loading, multiplying) <= 512

    blocks = blocks or max(filter(fit, range(2, 5)), default=1)
    module = strips.define(C=C, M=M, H=H, W=W, K=K, PIECES=pieces, STAGED=staged, BLOCKS=blocks)
    module.prepare_filters(M, 32, (k,), stream=stream)
    module.conv_split(B, 32 * warps, (y, x, k), shared_bytes, stream)
