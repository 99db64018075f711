"""`mpiexec python -m mpi4py -m gpulab.worker.recurrent.rank FOLDER` times what FOLDER asks for."""

import ctypes
import fcntl
import json
import os
import re
import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulab.catalog.recurrent import STUDIED_SPLITS, Recurrence, repeats_of
from gpulab.worker.recurrent import splits
from gpulab.worker.recurrent.native import Native
from gpulab.worker.recurrent.sample import Sample

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# In FOLDER. Its owner holds a lock on ORDER, and STARTED shows that MPI itself works.
ORDER, LIBRARY, STARTED, TIMINGS, OUTPUTS = "order", "lab.so", "started", "timings", "outputs.npz"


def main(folder: Path) -> None:
    order = json.loads((folder / ORDER).read_text())
    threading.Thread(target=_end_when_unlocked, args=(folder / ORDER,), daemon=True).start()
    signal.alarm(order["limit"])  # in case MPI never lets that thread run
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    if world.size != order["ranks"]:
        sys.exit("The ranks cannot see each other: mpiexec and mpi4py use different MPIs.")
    world.Barrier()
    _unlink_shared_memory()
    (folder / STARTED).touch()
    native = Native(ctypes.CDLL(str(folder / LIBRARY)))
    samples = [Sample(Recurrence(**sizes), order["seed"]) for sizes in order["problems"]]
    done = [_measure(world, native, s, split) for s in samples for split in STUDIED_SPLITS]
    if world.rank == 0:
        np.savez(folder / OUTPUTS, *(output for _, output in done))
        (folder / TIMINGS).write_text(json.dumps([timing for timing, _ in done]))


def _end_when_unlocked(path: Path) -> None:
    """mpiexec puts ranks in sessions of their own, so killing the worker does not reach them."""
    fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)
    os._exit(1)


def _unlink_shared_memory() -> None:
    """MPICH would do so only at a clean end. Every rank has it mapped by now, and keeps it."""
    maps = Path("/proc/self/maps")
    for name in re.findall(r"/dev/shm/mpich_shm_\w+", maps.read_text() if maps.exists() else ""):
        Path(name).unlink(missing_ok=True)


def _measure(
    world: "Intracomm", native: Native, sample: Sample, split: str
) -> tuple[dict[str, Any], Any]:
    """The times, and on rank 0 the whole output."""
    if split == "batch":
        seconds = _time(world, sample, partial(splits.split_batch, world, native, sample))
        mine = splits.share(sample.problem.B, world)
        parts = world.gather(sample.y[:, mine.first : mine.end])
        return {"seconds": seconds, "sync": 0.0}, parts and np.concatenate(parts, axis=1)
    exchange = splits.Exchange(world, native, sample)
    alone = _time(world, sample, lambda: list(map(exchange, sample.y)))
    seconds = _time(world, sample, partial(splits.split_units, world, native, sample))
    sync = statistics.median(alone) / sample.problem.T
    return {"seconds": seconds, "sync": sync}, sample.y.copy()


def _time(world: "Intracomm", sample: Sample, work: Callable[[], object]) -> list[float]:
    """From a common start until the slowest rank is done."""
    seconds = []
    for _ in range(1 + repeats_of(sample.problem)):
        sample.reset()
        world.Barrier()
        start = time.perf_counter()
        work()
        seconds.append(max(world.allgather(time.perf_counter() - start)))
    return seconds[1:]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
