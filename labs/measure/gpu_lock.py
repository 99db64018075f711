"""Keeping timings apart, across the threads, processes and users of one machine.

The locks are the system's, on files that anyone can read, so a holder that is killed lets go.
"""

import contextlib
import fcntl
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpulab.errors import UnavailableError

POLL = 0.02  # a blocking wait could not be interrupted on a thread
_this_thread = threading.local()


@contextmanager
def sole_use() -> Iterator[None]:
    """Of the GPU that a worker started from here would use; of every GPU, if that is in doubt."""
    uuid = _gpu_uuid()
    with contextlib.ExitStack() as locks:
        locks.enter_context(shared_cpu())  # first, as for a caller that already holds it
        locks.enter_context(_held("gpus", alone=uuid is None))
        if uuid:
            locks.enter_context(_held(uuid, alone=True))
        yield


def sole_cpu() -> contextlib.AbstractContextManager[None]:
    """For a timing on the CPU. Take no other lock inside it, and take it inside none."""
    return _held("cpu", alone=True)


def shared_cpu() -> contextlib.AbstractContextManager[None]:
    """For work that is not timed on the CPU, but would disturb work that is."""
    return _held("cpu", alone=False)


def _gpu_uuid() -> str | None:
    gpus = _gpus()
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if not first.isdecimal():
        matches = [uuid for uuid, _ in gpus if first and uuid.startswith(first)]
        return matches[0] if len(matches) == 1 else None
    # NVML counts in the bus's order, but CUDA by default puts the fastest model first.
    in_bus_order = os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
    same_order = in_bus_order or len({model for _, model in gpus}) == 1
    return gpus[int(first)][0] if same_order and int(first) < len(gpus) else None


def _gpus() -> list[tuple[str, str]]:
    """Each one's UUID and model."""
    with contextlib.suppress(Exception):  # NVML is often missing or partial in containers
        import pynvml as nvml

        nvml.nvmlInit()
        try:
            handles = map(nvml.nvmlDeviceGetHandleByIndex, range(nvml.nvmlDeviceGetCount()))
            return [(nvml.nvmlDeviceGetUUID(h), nvml.nvmlDeviceGetName(h)) for h in handles]
        finally:
            nvml.nvmlShutdown()
    return []


@contextmanager
def _held(name: str, alone: bool) -> Iterator[None]:
    held: set[str] = vars(_this_thread).setdefault("held", set())
    if name in held:
        yield
        return
    with _opened(name) as lock:
        # Whoever waits keeps the gate shut, or sharers could follow one another for ever.
        with _opened(f"{name}-gate") as gate:
            _acquire(gate, fcntl.LOCK_EX)
            _acquire(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        try:
            held.add(name)
            yield
        finally:
            held.discard(name)


def _acquire(descriptor: int, mode: int) -> None:
    while True:
        try:
            return fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(POLL)


@contextmanager
def _opened(name: str) -> Iterator[int]:
    # Not TMPDIR, which differs between users and between batch jobs.
    path = Path(os.environ.get("GPULAB_LOCKS") or "/tmp") / f"gpulab-{name}.lock"
    try:
        if not path.exists():
            _create(path)
        # Only for reading, which is all that another user's file allows.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise UnavailableError(
            f"Cannot open {path}, which keeps timings apart: {error.strerror}. Set GPULAB_LOCKS "
            "to a folder on this machine that all its workers can write to."
        ) from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _create(path: Path) -> None:
    """Readable by all from its first moment, whatever the umask, and never replaced."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}") as draft:
        os.fchmod(draft.fileno(), 0o444)
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(draft.name)
