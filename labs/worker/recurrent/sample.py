"""A recurrent layer's arrays in NumPy, for the scaling study."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpulab.catalog.problem import Values
from gpulab.catalog.recurrent import Recurrence
from gpulab.errors import fault
from gpulab.worker.recurrent.native import Addresses

CACHE_LINE = 64


class Sample:
    """The same seed gives every process the same inputs."""

    def __init__(self, problem: Recurrence, seed: int) -> None:
        self.problem, generator = problem, np.random.default_rng(seed)
        self._inputs = {
            b.name: (generator.uniform(-1, 1, b.shape) * problem.input_scale(b.name)).astype("f4")
            for b in problem.buffers()[1:]
        }
        self.y, self._c = _aligned(problem.T, problem.B, problem.H), _aligned(problem.B, problem.H)
        given = [values for name, values in self._inputs.items() if name != "c0"]
        self.addresses: Addresses = [array.ctypes.data for array in (self.y, self._c, *given)]

    def reset(self) -> None:
        self.y.fill(np.nan)
        self._c[...] = self._inputs.get("c0", 0.0)

    @cached_property
    def _expected(self) -> Values:
        def read(name: str, rows: range) -> Values:
            return np.asarray(self._inputs[name][rows.start : rows.stop], np.float64)

        return self.problem.expected(read, range(self.problem.T))

    def verify(self, y: NDArray[np.float32], how: str) -> None:
        errors = np.abs(y - self._expected) / self.problem.scale
        if wrong := np.count_nonzero(~(errors <= self.problem.tolerance[1])):
            raise fault(
                "wrong-output",
                f"For {self.problem.describe()}, with {how}, {wrong:,} of the {y.size:,} outputs "
                "are wrong or were never written. If gpulab.check passes, look at the other "
                "split, at a missing barrier, and at a share that is short or empty.",
            )


def _aligned(*shape: int) -> NDArray[np.float32]:
    """Or two threads that split a row would write to the same cache line."""
    size = int(np.prod(shape))
    room = np.empty(size + CACHE_LINE // 4, np.float32)
    first = -room.ctypes.data % CACHE_LINE // 4
    return room[first : first + size].reshape(shape)
