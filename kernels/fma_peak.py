# lab: fma-peak
import math
from pathlib import Path

import gpulab

arithmetic = gpulab.cuda(Path(__file__).with_name("fma_peak.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, steps: int, chains: int, decay: float) -> None:
    kernel = arithmetic.define(CHAINS=chains).multiply_add
    kernel(math.ceil(x.size / 256), 256, (y, x, x.size, steps, decay))
