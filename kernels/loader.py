# lab: loader
import io
import pathlib
from typing import Any

import numpy as np
from PIL import Image

import gpulab


class JpegFiles:
    """A data set: item i is one image and its label."""

    def __init__(self, paths: list[pathlib.Path], labels: list[int]) -> None:
        self.paths, self.labels = paths, labels

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, i: int) -> Any:
        with gpulab.stopwatch("read"):
            content = self.paths[i].read_bytes()
        with gpulab.stopwatch("decode"):
            # BEGIN SOLUTION
            picture = Image.open(io.BytesIO(content)).convert("RGB")
            small = picture.resize((32, 32), Image.Resampling.BILINEAR)
            image = np.asarray(small, np.float32).transpose(2, 0, 1) / 255
            # END SOLUTION
        return image, self.labels[i]


def forward(paths: list[pathlib.Path], labels: list[int], batch_size: int, workers: int = 0) -> Any:
    from torch.utils.data import DataLoader  # here, so that the notebook need not load PyTorch

    files: Any = JpegFiles(paths, labels)
    # BEGIN SOLUTION
    return DataLoader(
        files,
        batch_size=batch_size,
        shuffle=True,
        drop_last=False,  # the remainder makes a smaller batch
        num_workers=workers,
        persistent_workers=workers > 0,  # or every epoch would start them again
    )
    # END SOLUTION
