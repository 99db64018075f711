# lab: fast-loader
import io
import pathlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image

import gpulab


def forward(paths: list[pathlib.Path], labels: list[int], batch_size: int, threads: int = 2) -> Any:
    import torch

    # BEGIN SOLUTION
    def load(path: pathlib.Path) -> Any:
        with gpulab.stopwatch("read"):
            jpeg = io.BytesIO(path.read_bytes())
        with gpulab.stopwatch("decode"):
            photo = Image.open(jpeg)
            photo.draft("RGB", (48, 48))  # at 1/2, 1/4 or 1/8 of the size, but not under this
            return np.asarray(photo.convert("RGB").resize((32, 32), Image.Resampling.BILINEAR))

    decoded = np.empty((len(paths), 32, 32, 3), np.uint8)

    def load_share(first: int) -> None:
        for i in range(first, len(paths), threads):
            decoded[i] = load(paths[i])

    # Pillow lets other threads run while it decodes, and a thread starts at once.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(load_share, range(threads)))  # list() passes on any error
    kept = torch.from_numpy(decoded).permute(0, 3, 1, 2).contiguous()  # a byte for each value
    classes = torch.tensor(labels)

    class Batches:
        def __iter__(self) -> Iterator[Any]:
            for chosen in torch.split(torch.randperm(len(kept)), batch_size):
                yield kept[chosen] / 255, classes[chosen]

    return Batches()
    # END SOLUTION
