"""Chapter 13's measurements, which `gpulab.lesson` offers.

SOLUTION is a loader's `forward`, and keywords that are not listed go to it. A `folder` holds a
folder of JPEG files for each class; with none, gpulab writes its own. `images` is how many to train
on, by default as many as suit the machine, and a quarter as many again are held out.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpulab.api import with_progress
from gpulab.cells.solution import SolutionLike
from gpulab.display.training import Training
from gpulab.display.training_devices import Devices
from gpulab.display.training_studies import Optimisers, WorkerSweep
from gpulab.display.waiting import Waiting
from gpulab.measure import training
from gpulab.measure.training import EPOCHS, IMAGES_ON_GPU, OPTIMISERS


def train(
    solution: SolutionLike,
    /,
    *,
    folder: str | Path | None = None,
    images: int | None = None,
    epochs: int = EPOCHS,
    optimiser: str = "momentum",
    cold: bool = False,
    **options: Any,
) -> Training:
    """Train the three-layer network on a loader's batches, and show where the time went.

    The files are read into the page cache first or, with `cold`, dropped from it.
    """
    subject, settings = training.loader(solution, options), [training.setting(optimiser)]
    return Training(
        with_progress(training.request(subject, settings, folder, images, epochs, cold))
    )


def sweep_workers(
    solution: SolutionLike,
    /,
    *,
    workers: Iterable[int] | None = None,
    folder: str | Path | None = None,
    images: int | None = None,
    epochs: int = EPOCHS,
    **options: Any,
) -> WorkerSweep:
    """Train with each number of `workers`, by default from 0 to just over the number of cores."""
    subject = training.loader(solution, options)
    settings = training.worker_settings(subject, workers)
    return WorkerSweep(with_progress(training.request(subject, settings, folder, images, epochs)))


def compare_optimisers(
    solution: SolutionLike,
    /,
    *,
    folder: str | Path | None = None,
    images: int | None = None,
    epochs: int = EPOCHS,
    **options: Any,
) -> Optimisers:
    """SGD, momentum and Adam from the same weights, by an epoch's time and by loss."""
    subject = training.loader(solution, options)
    settings = [training.setting(name, title) for name, title in OPTIMISERS.items()]
    return Optimisers(with_progress(training.request(subject, settings, folder, images, epochs)))


def compare_devices(
    solution: SolutionLike,
    /,
    *,
    optimisers: Iterable[str] = tuple(OPTIMISERS),
    folder: str | Path | None = None,
    images: int = IMAGES_ON_GPU,
    epochs: int = EPOCHS,
    **options: Any,
) -> Devices:
    """Each optimiser on all the CPU's cores and on the GPU, in one process of one computer.

    With no GPU, it shows a stored measurement of the same loader, with that computer's CPU.
    """
    subject, settings = training.loader(solution, options), training.device_settings(optimisers)
    return Devices(with_progress(training.request(subject, settings, folder, images, epochs)))


def compare_waiting(before: Training | WorkerSweep, after: Training | WorkerSweep) -> Waiting:
    """The time that two loaders made the loop wait. Of a sweep, its first run and its best."""
    return Waiting(before, after)
