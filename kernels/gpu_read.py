# lab: gpu-read
from pathlib import Path

import gpulab

reader = gpulab.cuda(Path(__file__).with_name("gpu_read.cu"))


def forward(total: gpulab.Array, x: gpulab.Array) -> None:
    gpu = gpulab.device()
    blocks = gpu.multiprocessors * (gpu.threads_per_multiprocessor // 256)  # exactly fills it
    total.fill(0)
    reader.read_all(blocks, 256, (total, x, x.size))
