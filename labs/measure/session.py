"""What lasts between measurements: the worker, and knowing which GPU is here."""

import atexit
from functools import cache

from gpulab import project, settings
from gpulab.errors import UnavailableError
from gpulab.machine.gpu import GENERIC, Device
from gpulab.store.folder import Store
from gpulab.worker.client import Worker

worker = Worker()
atexit.register(worker.stop)


@cache
def gpu_or_reason() -> Device | str:
    return probe(worker)


def probe(prober: Worker) -> Device | str:
    """The GPU, or why there is none."""
    try:
        return Device(**prober.ask({"job": "device"}).result)
    except UnavailableError as error:
        return str(error)


def gpu() -> Device | None:
    found = gpu_or_reason()
    return found if isinstance(found, Device) else None


def measuring_gpu() -> Device | None:
    """The GPU to measure on, unless only stored figures are wanted."""
    return gpu() if settings.measuring() != "none" else None


def stores() -> tuple[Store, Store]:
    """The reader's own, and the recordings that come with gpulab."""
    return Store(project.store_folder()), Store(project.data_folder() / "measurements")


def target() -> Device:
    """The GPU that code is compiled for: this one, else the one last measured on."""
    return measuring_gpu() or next((d for store in stores() for d in store.devices()), GENERIC)
