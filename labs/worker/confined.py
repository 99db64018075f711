"""What a process does to itself before it meets a submission. grading/sandbox.py does the rest."""

import contextlib
import ctypes
import resource
import signal
import sys

LARGEST_FILE = 2**31  # bytes; a mirror of the arrays counts as one
OPEN_FILES = 512
PR_SET_DUMPABLE = 4
# These have a convolution ready made.
LIBRARIES = ("torch", "cupy", "scipy", "jax", "tensorflow", "cv2", "skimage", "numba")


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
