"""The two splits with MPI. Every rank runs this, with its own copy of every array."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gpulab.worker.recurrent.native import Native, Range
from gpulab.worker.recurrent.sample import Sample

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def share(n: int, world: "Intracomm") -> Range:
    each = -(-n // world.size)
    return Range(min(world.rank * each, n), min(world.rank * each + each, n))


def split_batch(world: "Intracomm", native: Native, sample: Sample) -> None:
    """No messages: each rank ends with its own sequences of y. But each packs all the weights."""
    problem = sample.problem
    mine, panels = share(problem.B, world), Range(0, native.panels(problem))
    with native.layer(sample.addresses, problem) as layer:
        native.pack(layer, panels)
        for t in range(problem.T):
            native.step(layer, t, mine, panels)


def split_units(world: "Intracomm", native: Native, sample: Sample) -> None:
    """Each rank packs only its own panels, and after each step needs the others' units."""
    problem = sample.problem
    batch, mine = Range(0, problem.B), share(native.panels(problem), world)
    exchange = Exchange(world, native, sample)
    with native.layer(sample.addresses, problem) as layer:
        native.pack(layer, mine)
        for t in range(problem.T):
            native.step(layer, t, batch, mine)
            exchange(sample.y[t])


class Exchange:
    """Completes h, B × H, of which this rank has computed some columns."""

    def __init__(self, world: "Intracomm", native: Native, sample: Sample) -> None:
        problem = sample.problem
        width = -(-native.panels(problem) // world.size) * native.panel_units(problem)
        self._world, self._columns = world, slice(world.rank * width, (world.rank + 1) * width)
        self._sent = np.zeros((problem.B, width), np.float32)  # a short share is padded
        self._received = np.empty((world.size, problem.B, width), np.float32)

    def __call__(self, h: NDArray[np.float32]) -> None:
        mine = h[:, self._columns]
        self._sent[:, : mine.shape[1]] = mine
        self._world.Allgather(self._sent, self._received)  # it waits, so it is the barrier too
        h[...] = self._received.transpose(1, 0, 2).reshape(len(h), -1)[:, : h.shape[1]]
