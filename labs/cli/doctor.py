"""`gpulab doctor`: what this machine can do, and the fix for each thing that it cannot."""

import argparse
import importlib.util
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from gpulab import project, units
from gpulab.errors import BadFileError, GpulabError, UnavailableError

# NVIDIA's two tools come before CUPTI takes the GPU, which may admit one process at a time.
IN_WORKER = (
    *("C", "OpenMP", "Emulator", "NVRTC", "GPU"),
    *("Counters", "Sanitizer", "CUPTI", "PyTorch", "cuDNN"),
)


def register(commands: Any) -> None:
    summary = "say what this machine can do, and how to fix what it cannot"
    commands.add_parser("doctor", help=summary, description=summary).set_defaults(handler=_doctor)


def _doctor(options: argparse.Namespace) -> int:
    """Exits with 1 only for damaged files: a machine with no GPU is not a fault."""
    examinations: dict[str, Callable[[], str]] = {
        "CPU": _processor,
        **{name: partial(_in_worker, name) for name in IN_WORKER},
        "Book": partial(_installed, "jupyter_book", "make install"),
        "JupyterLab": partial(_installed, "jupyterlab", "make lab"),
        "Sandbox": _sandbox,
        "Data": _data,
        "Store": _stores,
    }
    damaged = False
    for name, examine in examinations.items():
        try:
            print(f"yes  {name:<11}{examine()}", flush=True)
        except GpulabError as error:
            damaged |= isinstance(error, BadFileError)
            print(f"no   {name:<11}{error}", flush=True)
    return int(damaged)


def _processor() -> str:
    from gpulab.machine import cpu

    cores, free = units.count(cpu.cores(), "core"), units.size(cpu.free_memory())
    return f"{cpu.processor().name}, {cores} and {free} for us"


def _in_worker(name: str) -> str:
    from gpulab.measure import session

    return str(session.worker.ask({"job": "examine", "what": name}).result["found"])


def _installed(module: str, fix: str) -> str:
    if importlib.util.find_spec(module) is None:
        raise UnavailableError(f"{module} is not installed. Run `{fix}`.")
    return "installed"


def _sandbox() -> str:
    from gpulab.grading import sandbox

    if obstacle := sandbox.obstacle():
        raise UnavailableError(f"Only `gpulab grade` uses it, and {obstacle}")
    return "bubblewrap confines the submissions that `gpulab grade` runs"


def _data() -> str:
    from gpulab.network import choice, dataset

    choice.weights()
    return f"{len(dataset.load_test_set()[1]):,} test images and the weights are intact"


def _stores() -> str:
    from gpulab.measure import session

    stores = session.stores()
    if complaints := [complaint for store in stores for complaint in store.damaged()]:
        raise BadFileError(f"\n{'':16}".join(complaints))
    folder = project.store_folder()
    try:
        tempfile.TemporaryFile(dir=next(f for f in (folder, *folder.parents) if f.exists())).close()
    except OSError as error:
        raise UnavailableError(
            f"{folder} cannot be written ({error.strerror}). Name another in GPULAB_STORE."
        ) from None
    gpus = dict.fromkeys(device.name for store in stores for device in store.devices())
    return f"{folder}; GPU figures are stored for: {', '.join(gpus) or 'no GPU'}"
