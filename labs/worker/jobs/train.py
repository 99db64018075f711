"""Training on a loader's batches, once for each setting. It needs a worker of its own."""

import gc
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulab.errors import SolutionError, UnavailableError, fault
from gpulab.loading import accounts, batches, folders, judging, page_cache, pictures, spawning
from gpulab.loading.stopwatch import recording
from gpulab.worker import channel
from gpulab.worker.peers import pytorch
from gpulab.worker.runners import unpickled

if TYPE_CHECKING:
    from gpulab.loading.learner import Learner

# One epoch may take this many seconds, plus its files at these very low rates.
GRACE, SLOWEST_FILES, SLOWEST_BYTES = 45, 50, 2e6
SAMPLE = 16  # files whose pixels are looked for in the last epoch
# Photographs have sharper edges than the check's files, so ways of resizing differ more on them.
TOLERANCE = 3 * judging.TOLERANCE
CHECK_IT = "gpulab.check will say more."


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    files = folders.Collection(**request["collection"])
    if files.shipped:
        channel.preparing(f"writing {len(files.names):,} JPEG files, unless they are there")
        folders.write_once(files)
    channel.preparing("starting PyTorch")
    spawning.prepare()
    if request["device"]:
        result["threads"] = _start_gpu()
    held_out = pictures.readable(files.paths[files.trained :], files.advice)
    result["runs"] = []
    for setting in request["settings"]:
        channel.preparing("making the network")
        learner = _learner(files.classes, setting, request["batch"])
        # Afresh, so that nothing which one run decoded is there for the next.
        forward = partial(unpickled(request["python"]), **setting["options"])
        try:
            account = _Run(request, files, learner, setting["label"]).measure(forward)
        except SolutionError:
            channel.preparing("looking for corrupt images")
            pictures.readable(files.paths, files.advice)
            raise
        score = learner.score(held_out, files.labels[files.trained :])
        result["runs"].append(setting | account | {"held_out": score})
        gc.collect()  # ends any workers that a cycle of references kept alive
    result["bytes"] = sum(path.stat().st_size for path in files.paths[: files.trained])


def _start_gpu() -> int:
    """Returns the CPU's threads. Against a GPU, it gets one for every core."""
    torch = pytorch(on_gpu=True)
    torch.set_grad_enabled(True)
    return int(torch.get_num_threads())


def _learner(classes: int, setting: dict[str, Any], batch: int) -> "Learner":
    import torch

    from gpulab.loading import learner

    try:
        learner.warm_up(classes, setting["optimiser"], setting["device"], batch)
    except torch.OutOfMemoryError:
        raise UnavailableError("PyTorch ran out of GPU memory. Is the GPU shared?") from None
    gc.collect()
    gc.freeze()  # or each later collection would search all of PyTorch again
    return learner.Learner(classes, setting["optimiser"], setting["device"])


class _Run:
    def __init__(
        self, request: dict[str, Any], files: folders.Collection, learner: "Learner", label: str
    ) -> None:
        self._epochs, self._batch, self._cold = (request[n] for n in ("epochs", "batch", "cold"))
        self._files, self._learner, self._label = files, learner, f" ({label})" * bool(label)
        self._paths, self._labels = files.paths[: files.trained], files.labels[: files.trained]
        size = sum(path.stat().st_size for path in self._paths)
        self._limit = round(GRACE + len(self._paths) / SLOWEST_FILES + size / SLOWEST_BYTES)
        self._delivered: list[tuple[Any, Any]] = []  # in the last epoch

    def measure(self, forward: Callable[..., Any]) -> dict[str, Any]:
        channel.preparing("setting up the page cache")
        (page_cache.evict if self._cold else page_cache.warm)(self._paths)
        cached = page_cache.share_held(self._paths)
        with recording(Path(tempfile.mkdtemp(), "spans")) as spans:
            channel.running(f"making the loader{self._label}", self._limit)
            with batches.as_findings(f"Before the first epoch{self._label}"):
                start = perf_counter()
                loader = forward(list(self._paths), list(self._labels), self._batch)
                up_front = (start, perf_counter())
            epochs = [self._epoch(loader, number) for number in range(1, self._epochs + 1)]
            del loader
        channel.preparing("comparing a sample of the images")
        self._require_sample()
        return accounts.settle(up_front, cached, epochs, spans, os.getpid())

    def _epoch(self, loader: Any, number: int) -> accounts.EpochLog:
        channel.running(f"training, in epoch {number} of {self._epochs}{self._label}", self._limit)
        cached = page_cache.share_held(self._paths)
        log, seen = accounts.EpochLog(perf_counter(), cached), list[int]()
        with batches.as_findings(f"In epoch {number}{self._label}"):
            asked = log.start
            for images, labels in batches.epoch_of(loader):
                log.waits.append((asked, perf_counter()))
                seen += labels.tolist()
                if len(seen) > len(self._paths):
                    break
                if not 0 <= labels.min() <= labels.max() < self._files.classes:
                    raise fault("wrong-output", f"A label is not one of the classes. {CHECK_IT}")
                if number == self._epochs:
                    self._delivered.append((images.detach().clone(), labels.clone()))
                start = perf_counter()
                placed = self._learner.place(images, labels)
                if placed[0] is not images:
                    log.copying += perf_counter() - start
                log.loss += self._learner.step(*placed) * len(labels) / len(self._paths)
                asked = perf_counter()
                log.steps.append((start, asked))
            log.end = perf_counter()
            log.waits.append((asked, log.end))  # learning that there is no more takes time too
        judging.require_count(number, len(seen), len(self._paths), self._batch)
        if sorted(seen) != sorted(self._labels):
            raise fault("wrong-output", f"Epoch {number}'s labels are not the files'. {CHECK_IT}")
        return log

    def _require_sample(self) -> None:
        """A loader that is fast because it is wrong gets no time."""
        step = max(1, len(self._paths) // SAMPLE)
        paths, labels = self._paths[::step], self._labels[::step]
        wanted = np.stack(pictures.readable(paths, self._files.advice))
        found = np.zeros(len(paths), bool)
        for images, got in self._delivered:
            close = judging.distances(images.numpy(), wanted) <= TOLERANCE
            found |= (close & (got.numpy()[:, None] == labels)).any(0)
        if not found.all():
            raise fault(
                "wrong-output",
                f"No image of the last epoch has the pixels and the label of "
                f"{paths[found.argmin()]}. {CHECK_IT}",
            )
