"""What a process does to itself before it meets a submission. grading/sandbox.py does the rest."""

import contextlib
import ctypes
import resource
import signal
import sys
from typing import Any

import gpulab

LARGEST_FILE = 2**31  # bytes; a mirror of the arrays counts as one
OPEN_FILES = 512
PR_SET_DUMPABLE = 4
# These have a convolution ready made.
LIBRARIES = ("torch", "cupy", "scipy", "jax", "tensorflow", "cv2", "skimage", "numba")
MEASURING = ("benchmark", "check", "compare", "count", "profile", "run", "sweep")


def restrict() -> None:
    """Its children inherit the limits, and can neither read its memory nor interrupt it."""
    lower(resource.RLIMIT_CORE, 0)
    lower(resource.RLIMIT_FSIZE, LARGEST_FILE)
    lower(resource.RLIMIT_NOFILE, OPEN_FILES)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)


def lower(limit: int, most: int) -> None:
    with contextlib.suppress(ValueError):  # it is lower already
        resource.setrlimit(limit, (most, most))


def silence_measuring() -> None:
    """Students often end a lab cell with a check of it, which the grader must not run."""

    def skipped(*_: Any, **__: Any) -> Any:
        from unittest.mock import MagicMock

        return MagicMock()

    for name in MEASURING:
        setattr(gpulab, name, skipped)
