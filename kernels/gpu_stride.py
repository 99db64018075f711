# lab: gpu-stride
import math
from pathlib import Path

import gpulab

strided = gpulab.cuda(Path(__file__).with_name("gpu_stride.cu"))


def forward(y: gpulab.Array, x: gpulab.Array, stride: int) -> None:
    strided.gather(math.ceil(y.size / 4 / 256), 256, (y, x, y.size, stride))
