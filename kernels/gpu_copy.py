# lab: gpu-copy
import math
from pathlib import Path

import gpulab

copier = gpulab.cuda(Path(__file__).with_name("gpu_copy.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, block: int = 256) -> None:
    # BEGIN SOLUTION
    copier.copy(math.ceil(x.size / 4 / block), block, (y, x, x.size))
    # END SOLUTION
