# lab: pooled
import math
from pathlib import Path
from typing import Any

import gpulab

windows = gpulab.cuda(Path(__file__).with_name("pooled.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, k: gpulab.Array, stream: Any = None) -> None:
    B, H, W = x.shape
    M, _, K, _ = k.shape
    module = windows.define(M=M, H=H, W=W, K=K)
    module.set_constant("filters", k, stream)
    module.conv_pooled(math.ceil(y.size / M / 256), 256, (y, x, B), stream=stream)
