"""Running jobs in this process, so that neither a failure nor Ctrl-C leaves anything behind."""

import contextlib
import ctypes
import itertools
import queue
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import psutil

from gpulab.errors import GpulabError, UnavailableError

J = TypeVar("J")
R = TypeVar("R")

POLL = 0.1
GRACE = 1.0  # seconds for interrupted jobs to stop their own processes


def attempt(function: Callable[[J], R], job: J) -> R | UnavailableError:
    try:
        return function(job)
    except GpulabError as error:
        return UnavailableError(str(error))
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        return UnavailableError(f"The job failed with {cause}\n{traceback.format_exc()}")


def on_threads(function: Callable[[J], R], jobs: Iterable[J], count: int) -> Iterator[tuple[J, R]]:
    """A thread for each job, `count` at a time. An executor could not interrupt them."""
    finished: queue.SimpleQueue[tuple[threading.Thread, Any]] = queue.SimpleQueue()
    running: dict[threading.Thread, J] = {}
    waiting, bystanders = iter(jobs), set(psutil.Process().children(recursive=True))

    def work(job: J) -> None:
        try:
            finished.put((threading.current_thread(), function(job)))
        except BaseException as error:
            finished.put((threading.current_thread(), _Raised(error)))

    try:
        while True:
            for job in itertools.islice(waiting, count - len(running)):
                thread = threading.Thread(target=work, args=(job,), daemon=True)
                running[thread] = job
                thread.start()
            if not running:
                return
            try:
                thread, result = finished.get(timeout=POLL)
            except queue.Empty:
                continue
            if isinstance(result, _Raised):
                raise result.error
            yield running.pop(thread), result
    finally:
        _interrupt([thread for thread in running if thread.is_alive()], bystanders)


class _Raised:
    def __init__(self, error: BaseException) -> None:
        self.error = error


def _interrupt(threads: list[threading.Thread], bystanders: set[psutil.Process]) -> None:
    """The interrupt comes first, so that no job takes its killed process for a crash."""
    for thread in threads:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
        )
    if _ended(threads):
        return
    # A thread that is waiting for a process sees the interrupt only when that process ends.
    for process in set(psutil.Process().children(recursive=True)) - bystanders:
        with contextlib.suppress(psutil.Error):
            process.kill()
    _ended(threads)


def _ended(threads: list[threading.Thread]) -> bool:
    deadline = time.monotonic() + GRACE
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
