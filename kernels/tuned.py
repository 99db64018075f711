# lab: tuned
import math
from pathlib import Path

import gpulab

pixels = gpulab.cuda(Path(__file__).with_name("tuned_pixels.cu"))
rows = gpulab.cuda(Path(__file__).with_name("tuned_rows.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array) -> None:
    B, C, H, W = x.shape
    M, _, K, _ = k.shape
    sizes = {"C": C, "M": M, "H": H, "W": W, "K": K}
    H_out, W_out = H - K + 1, W - K + 1

    # conv_rows needs a lane for each row, and whole warps whose tiles fit in 48 KiB together.
    if C > 1 and max(H_out, W_out) <= 30 and K <= 7 and M in (16, 20, 24):
        rows.define(**sizes).conv_rows(B, 32 * M // 4, (y, x, k))
        return

    maps = max(n for n in range(1, 13) if M % n == 0)
    run = 2 if W % 2 == 0 and W_out % 2 == 0 else 1  # pairs must not straddle rows
    module = pixels.define(**sizes, MAPS=maps, PIXELS=run)
    module.set_constant("filters", k)
    module.conv_pixels((math.ceil(B * H_out * W_out / run / 256), M // maps), 256, (y, x, B))
