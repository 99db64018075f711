"""Chapters that a build executes side by side take turns on the GPU, so that no timing has company.

A turn is a lock on a file in the folder that the build names. Outside such a build nothing waits.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

VARIABLE = "GPULAB_TURNS"
GPU = "gpu"
WAITING = "waiting for another chapter to finish with the GPU"

_kept = ExitStack()
_mine: set[str] = set()


def are_taken() -> bool:
    return bool(os.environ.get(VARIABLE))


@contextmanager
def turn(name: str = GPU) -> Iterator[None]:
    if not are_taken() or name in _mine:
        yield
        return
    with Path(os.environ[VARIABLE], name).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            _mine.add(name)
            yield
        finally:
            _mine.discard(name)


def is_due() -> bool:
    """Whether this process must take the GPU's turn before it uses the GPU."""
    return are_taken() and GPU not in _mine


def take() -> None:
    """The GPU's turn, until `give_up` or the end of the process."""
    _kept.enter_context(turn())


def give_up() -> None:
    _kept.close()
