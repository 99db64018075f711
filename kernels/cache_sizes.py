# lab: cache-sizes
from pathlib import Path

import gpulab

caches = gpulab.c(Path(__file__).with_name("cache_sizes.c"))


def forward(total: gpulab.Array, x: gpulab.Array, passes: int) -> None:
    caches.reread(total, x, x.size, passes)
