# lab: gpu-write
import math
from pathlib import Path

import gpulab

writer = gpulab.cuda(Path(__file__).with_name("gpu_write.cu"))


def forward(y: gpulab.Array, value: float) -> None:
    writer.write_all(math.ceil(y.size / 4 / 256), 256, (y, value, y.size))
