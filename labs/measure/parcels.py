"""A job as it travels: opaque to the scheduler, and opened only by the same gpulab."""

import hashlib
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from gpulab import project
from gpulab.measure.jobs import attempt

SOURCES = (".py", ".c", ".cpp", ".cu", ".cuh", ".h")
# An installed package has these inside it, and a checkout beside it.
NOT_CODE = ("data", "kernels", "course")


def fingerprint() -> str:
    """Of the package's source as it is on disk, however it was installed."""
    digest = hashlib.sha256()
    for folder in (Path(__file__).parents[1], project.kernels_folder()):
        for path in sorted(folder.rglob("[!.]*")):
            name = path.relative_to(folder)
            if path.suffix in SOURCES and name.parts[0] not in NOT_CODE and path.is_file():
                digest.update(f"{name}\0".encode() + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


loaded_fingerprint = cache(fingerprint)  # a worker keeps the code that it first imported


def pack(function: Callable[[Any], Any], job: Any) -> bytes:
    parcel: bytes = cloudpickle.dumps((function, job))
    return parcel


def answer(parcel: bytes) -> bytes:
    def run(parcel: bytes) -> bytes:
        function, job = pickle.loads(parcel)
        packed: bytes = cloudpickle.dumps(attempt(function, job))
        return packed

    outcome = attempt(run, parcel)
    return outcome if isinstance(outcome, bytes) else pickle.dumps(outcome)


def opener(wanted: str) -> Callable[[bytes], bytes | str]:
    """What Dask calls. It gives the pickled result, or says what is wrong with the worker.

    Being nested, it is sent by value, so it runs even where there is no gpulab to import.
    """

    def open_parcel(parcel: bytes) -> bytes | str:
        import socket
        import sys

        worker = f"The worker on {socket.gethostname()} ({sys.executable})"
        try:
            from gpulab.measure import parcels
        except ImportError as error:
            return f"{worker} cannot import this version of gpulab: {error}."
        if (found := parcels.loaded_fingerprint()) != wanted:
            return f"{worker} has a different gpulab: its source is {found}, and this is {wanted}."
        return parcels.answer(parcel)

    return open_parcel
