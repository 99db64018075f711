"""A loader: JPEG files in, and shuffled batches of small images out, epoch after epoch."""

import io
import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpulab import units
from gpulab.catalog.judged import Judged
from gpulab.catalog.lab import Lab
from gpulab.catalog.problem import Reader, Values
from gpulab.errors import SolutionError, fault
from gpulab.plan.model import Buffer

EPOCHS, CLASSES = 3, 10
IMAGE = (3, 32, 32)
NOBODY = -1  # the batch number of a row that no image reached
# The files take these in turn: width and height, grain, and mode. Grain shows a careless resize.
FILES = (
    ((256, 256), 40, "RGB"),
    ((320, 200), 40, "RGB"),
    ((97, 131), 0, "RGB"),
    ((160, 160), 0, "L"),
    ((24, 30), 0, "RGB"),
)
READ_AGAIN = (
    "In this lab no file may be needed after the first epoch, so the check deletes them then. Keep "
    "the decoded images in the training process: what a worker keeps, no other worker has."
)


@dataclass(frozen=True)
class Loading(Judged):
    """The files are made from `x`. A row of the output is a batch's number, a label and an image.

    gpulab.loading is imported late, since every worker imports the catalog and few need Pillow.
    """

    images: int
    batch: int
    once: bool = False  # whether the files are deleted after the first epoch

    @property
    def slowness(self) -> float:
        return 4  # each of a loader's workers imports PyTorch, perhaps in every epoch

    def buffers(self) -> tuple[Buffer, ...]:
        return (
            Buffer("y", (EPOCHS, self.images + 1, 2 + math.prod(IMAGE)), "float32", "output"),
            Buffer("x", (self.images, 4, 4, 3), "float32", "input"),
            Buffer("labels", (self.images,), "float32", "input"),
        )

    def parameters(self) -> tuple[str, ...]:
        return ("paths", "labels", "batch_size")

    def describe(self) -> str:
        return f"{EPOCHS} epochs of {units.count(self.images, 'file')} in batches of {self.batch}"

    def call(self, forward: Callable[..., Any], arrays: Sequence[Any]) -> None:
        from gpulab.loading import batches, spawning

        spawning.prepare()
        y, x, labels = arrays
        y[...] = NOBODY
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.jpg") for number in range(self.images)]
            for path, content in zip(paths, _files(x), strict=True):
                path.write_bytes(content)
            with batches.as_findings("Before the first epoch"):
                loader = forward(list(paths), _classes(labels).tolist(), self.batch)
            for number, rows in enumerate(y, 1):
                try:
                    with batches.as_findings(f"In epoch {number}"):
                        _drain(batches.epoch_of(loader), rows)
                except SolutionError as error:
                    if self.once and number > 1 and "FileNotFoundError" in str(error):
                        raise fault("wrong-output", f"{error}\n{READ_AGAIN}") from None
                    raise
                for path in paths if self.once else ():
                    path.unlink(missing_ok=True)

    def expected(self, read: Reader, rows: range) -> Values:
        """Before any shuffling."""
        from gpulab.loading import pictures

        every = range(self.images)
        images = [pictures.pixels(io.BytesIO(file)).ravel() for file in _files(read("x", every))]
        numbers = np.arange(self.images) // self.batch
        epoch = np.column_stack([numbers, _classes(read("labels", every)), images])
        return np.stack([np.pad(epoch, ((0, 1), (0, 0)), constant_values=NOBODY)] * len(rows))

    def judge(self, read: Reader) -> float:
        from gpulab.loading import judging

        def delivered(rows: Values) -> judging.Epoch:
            rows = rows[rows[:, 0] >= 0]
            return judging.Epoch(rows[:, 0], rows[:, 1], rows[:, 2:].reshape(-1, *IMAGE))

        epochs = [delivered(rows) for rows in read("y", range(EPOCHS))]
        return judging.judge(epochs, delivered(self.expected(read, range(1))[0]), self.batch)


def _files(x: Any) -> list[bytes]:
    from gpulab.loading import pictures

    colours = np.rint(np.asarray(x, np.float64) * 100 + 128).astype(np.uint8)
    return [pictures.jpeg(small, *FILES[n % len(FILES)]) for n, small in enumerate(colours)]


def _classes(draws: Any) -> Any:
    return np.floor(np.asarray(draws, np.float64) * 1000).astype(np.int64) % CLASSES


def _drain(epoch: Any, rows: Any) -> None:
    """There is one row to spare, which shows an epoch that goes on for too long."""
    for number, (images, labels) in enumerate(epoch):
        filled, rows = rows[: len(images)], rows[len(images) :]
        filled[:, 0] = number
        filled[:, 1] = labels[: len(filled)].numpy()
        filled[:, 2:] = images[: len(filled)].detach().flatten(1).numpy()
        if not len(rows):
            return


def _lab(name: str, title: str, once: bool) -> Lab:
    # Enough images that two honest shuffles agree less than once in a million million checks.
    checks = (Loading(28, 5, once), Loading(64, 16, once))
    return Lab(name, title, "python", checks, lambda images, memory: {}, library="torch")


LABS = (_lab("loader", "Plain loader", False), _lab("fast-loader", "Fast loader", True))
