"""Timing a loader's stages in whichever thread or process does them.

A worker's variables never reach its parent, so every span is appended to one file.
"""

import os
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from gpulab.errors import UsageError

STAGES = ("read", "decode")
LOG = "GPULAB_STOPWATCH"  # an environment variable, since spawned workers inherit nothing else
RECORD = struct.Struct("qqQddd")

_here = threading.local()


class Span(NamedTuple):
    stage: int  # its place in STAGES
    process: int
    thread: int
    start: float  # by perf_counter, which all processes share
    end: float
    on_core: float  # the seconds for which the thread was really running


@contextmanager
def stopwatch(stage: Literal["read", "decode"]) -> Iterator[None]:
    """In a loader, counts a `with` block as reading files, or as decoding and preprocessing."""
    if stage not in STAGES:
        raise UsageError(f'The stopwatch has no stage {stage!r}. Use "read" or "decode".')
    if getattr(_here, "running", False):
        raise UsageError("One stopwatch is inside another, which counts time twice. End the first.")
    _here.running = True
    start, on_core = time.perf_counter(), time.thread_time()
    try:
        yield
    finally:
        on_core, end = time.thread_time() - on_core, time.perf_counter()
        _here.running = False
        if log := os.environ.get(LOG):
            span = (STAGES.index(stage), os.getpid(), threading.get_ident(), start, end, on_core)
            os.write(_opened(log), RECORD.pack(*span))


@lru_cache
def _opened(log: str) -> int:
    return os.open(log, os.O_WRONLY | os.O_APPEND)


@contextmanager
def recording(log: Path) -> Iterator[list[Span]]:
    """The list is filled at the end, with the spans of this process and of all that it started."""
    spans: list[Span] = []
    log.touch(exist_ok=False)
    os.environ[LOG] = str(log)
    try:
        yield spans
    finally:
        del os.environ[LOG]
    content = log.read_bytes()
    whole = len(content) // RECORD.size * RECORD.size
    spans += map(Span._make, RECORD.iter_unpack(content[:whole]))
