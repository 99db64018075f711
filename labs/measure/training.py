"""Training on a loader's batches, as a request."""

import inspect
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from gpulab import journal, units
from gpulab.catalog.labs import MIB
from gpulab.catalog.pipeline import Loading
from gpulab.cells.solution import SolutionLike, resolve
from gpulab.errors import UnavailableError, UsageError
from gpulab.loading import folders
from gpulab.machine import cpu
from gpulab.measure import session
from gpulab.measure.request import Case, Request
from gpulab.measure.subject import Subject
from gpulab.plan.tracing import require_parameters

BATCH, EPOCHS = 100, 5
OPTIMISERS = {"sgd": "SGD", "momentum": "Momentum", "adam": "Adam"}
DEVICES = {"cpu": "CPU", "cuda": "GPU"}
# Not fitted to the machine, or one with no GPU would ask for another run than was stored.
IMAGES_ON_GPU = 6 * BATCH
WORKERS = (0, 1, 2, 3, 4, 6, 8, 12, 16)
PROCESS_MEMORY = 400 * MIB  # with PyTorch loaded
IMAGE_MEMORY = 2 * 4 * 3 * 32 * 32  # the loader's copy and ours


class Setting(NamedTuple):
    """One run. `options` go to forward, beside those that all the runs share."""

    label: str
    optimiser: str
    options: dict[str, Any]
    device: str = "cpu"


def loader(solution: SolutionLike, options: dict[str, Any]) -> Subject:
    lab = options.pop("lab", None) or (None if resolve(solution).lab else "loader")
    subject = Subject.of(solution, lab, options)
    if not isinstance(subject.lab.checks[0], Loading):
        raise UsageError(
            f"{subject.title} is not a loader. Pass the forward of lab loader or fast-loader."
        )
    return subject


def setting(optimiser: str, label: str = "", **options: Any) -> Setting:
    if not isinstance(optimiser, str) or optimiser not in OPTIMISERS:
        raise UsageError(f"optimiser is {optimiser!r}; it must be one of {', '.join(OPTIMISERS)}.")
    return Setting(label, optimiser, options)


def device_settings(optimisers: Iterable[str]) -> list[Setting]:
    """Each optimiser on the CPU, and then on the GPU."""
    listed = isinstance(optimisers, Iterable) and not isinstance(optimisers, str)
    if not (settings := [setting(name) for name in optimisers] if listed else []):
        raise UsageError(f'optimisers is {optimisers!r}; it must list some, such as ["adam"].')
    return [
        Setting(f"{OPTIMISERS[name]}, {where}", name, {}, device)
        for name in dict.fromkeys(each.optimiser for each in settings)
        for device, where in DEVICES.items()
    ]


def worker_settings(subject: Subject, counts: Iterable[int] | None) -> list[Setting]:
    """By default from none to just over the number of cores, as far as there is memory."""
    forward = subject.solution.forward
    if forward and "workers" not in inspect.signature(forward).parameters:
        raise UsageError(f"{subject.title} has no keyword `workers` to sweep. Give forward one.")
    if counts is None:
        last = next((n for n in WORKERS if n > cpu.cores()), WORKERS[-1])
        room = cpu.free_memory() // PROCESS_MEMORY - 2
        counts = [n for n in WORKERS if n <= max(0, min(last, room))]
    if not isinstance(counts, Iterable) or not (counts := list(counts)):
        raise UsageError(f"workers is {counts!r}; it must list some counts, such as [0, 1, 2].")
    ordered = sorted({_whole("workers", count, 0) for count in counts})
    return [setting("momentum", units.count(n, "worker"), workers=n) for n in ordered]


def request(
    subject: Subject,
    settings: Sequence[Setting],
    folder: str | Path | None,
    images: int | None,
    epochs: int,
    cold: bool = False,
) -> Request:
    # Whole batches for 1, 2, 3 or 6 workers to share, and more of them where there are more cores.
    fitting = 6 * BATCH * min(4, max(1, cpu.cores() // 4))
    fitted = images is None
    images = fitting if images is None else _whole("images", images, 1)
    epochs = _whole("epochs", epochs, 1)
    if folder is not None:
        journal.run_again()
    files = folders.shipped(images) if folder is None else folders.in_folder(Path(folder), images)
    on_gpu = any(each.device != "cpu" for each in settings)

    def cases(memory: int) -> list[Case]:
        """There are none, but this is when the engine learns whether the work can be done."""
        assert subject.solution.forward
        require_parameters(
            subject.solution.forward, subject.lab.checks[0].parameters(), (), subject.options
        )
        counts = [{**subject.options, **s.options}.get("workers") for s in settings]
        workers = max((n for n in counts if isinstance(n, int)), default=0)
        needed = (1 + workers) * PROCESS_MEMORY + files.trained * IMAGE_MEMORY
        if on_gpu:  # `memory` is then the GPU's, and a stored run takes none of ours
            memory = cpu.free_memory() if session.measuring_gpu() else needed
        if needed > memory:
            raise UnavailableError(
                f"Training with {units.count(workers, 'worker')} needs about {units.size(needed)} "
                f"of memory, and {units.size(memory)} is free. Try fewer workers or images."
            )
        return []

    parameters = {
        "data": files.digest,
        "images": files.trained,
        "epochs": epochs,
        "batch": BATCH,
        "cold": bool(cold),
        "settings": [each._asdict() for each in settings],
    }
    detail = f"{units.count(epochs, 'epoch')} of {units.count(files.trained, 'image')}"
    local = {"collection": asdict(files), "fitted": fitted}
    made = Request("training", "train", subject, cases, detail, parameters, local)
    return replace(made, own_worker=True, needs_gpu=on_gpu)


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Real) or not float(value).is_integer() or value < least:
        raise UsageError(f"{name} is {value!r}; it must be a whole number, at least {least}.")
    return int(float(value))
