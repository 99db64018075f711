"""Problems that do as little as possible besides moving memory, and one that only computes."""

import math
from dataclasses import dataclass

import numpy as np

from gpulab import units
from gpulab.catalog.problem import MEAN_SQUARE, Problem, Reader, Values
from gpulab.plan.model import Buffer, Memory

CHUNK = 2**16  # elements that a reference holds at once


@dataclass(frozen=True)
class Sum(Problem):
    """total[0] = the sum of x, in double precision."""

    n: int

    tolerance = (1e-10, 1e-10)
    dtype = "float64"

    def buffers(self) -> tuple[Buffer, ...]:
        return Buffer("total", (1,), self.dtype, "output"), Buffer(
            "x", (self.n,), self.dtype, "input"
        )

    @property
    def bytes(self) -> int:
        return self.buffers()[1].nbytes

    @property
    def flops(self) -> int:
        return self.n

    @property
    def scale(self) -> float:
        return math.sqrt(self.n * MEAN_SQUARE)

    def expected(self, read: Reader, rows: range) -> Values:
        chunks = (range(self.n)[start : start + CHUNK] for start in range(0, self.n, CHUNK))
        return np.array([math.fsum(read("x", chunk).sum() for chunk in chunks)])

    def describe(self) -> str:
        return f"{self.n:,} {self.dtype} values ({units.size(self.buffers()[1].nbytes)})"


@dataclass(frozen=True)
class FloatSum(Sum):
    tolerance = (1e-4, 1e-4)
    dtype = "float32"


@dataclass(frozen=True)
class RepeatedSum(Sum):
    """The sum, taken `passes` times, so that an array that fits in a cache is read from it."""

    passes: int

    def scalars(self) -> tuple[float, ...]:
        return (self.passes,)

    @property
    def bytes(self) -> int:
        return super().bytes * self.passes

    @property
    def flops(self) -> int:
        return self.n * self.passes

    @property
    def scale(self) -> float:
        return super().scale * self.passes

    def expected(self, read: Reader, rows: range) -> Values:
        return super().expected(read, rows) * self.passes


@dataclass(frozen=True)
class Fill(Problem):
    """y[i] = value."""

    n: int
    value: float = 1.5

    def buffers(self) -> tuple[Buffer, ...]:
        return (Buffer("y", (self.n,), "float32", "output"),)

    def scalars(self) -> tuple[float, ...]:
        return (self.value,)

    def expected(self, read: Reader, rows: range) -> Values:
        return np.full(len(rows), self.value)

    def describe(self) -> str:
        return units.count(self.n, "float")


@dataclass(frozen=True)
class Move(Problem):
    """y[i] = x[i], with each array in the given kind of memory."""

    n: int
    to: Memory = "device"
    origin: Memory = "device"

    def buffers(self) -> tuple[Buffer, ...]:
        return (
            Buffer("y", (self.n,), "float32", "output", self.to),
            Buffer("x", (self.n,), "float32", "input", self.origin),
        )

    @property
    def bytes(self) -> int:
        # Within the GPU each byte is read and written; over the link it crosses once.
        return 4 * self.n * (2 if self.to == self.origin else 1)

    def expected(self, read: Reader, rows: range) -> Values:
        return read("x", rows)

    def describe(self) -> str:
        return units.count(self.n, "float")


@dataclass(frozen=True)
class Gather(Problem):
    """y[i] = x[i * stride]."""

    n: int
    stride: int

    def buffers(self) -> tuple[Buffer, ...]:
        return (
            Buffer("y", (self.n,), "float32", "output"),
            Buffer("x", (self.n * self.stride,), "float32", "input"),
        )

    def scalars(self) -> tuple[float, ...]:
        return (self.stride,)

    @property
    def bytes(self) -> int:
        return 8 * self.n  # only the floats that are used

    def expected(self, read: Reader, rows: range) -> Values:
        return read("x", range(rows.start * self.stride, rows.stop * self.stride))[:: self.stride]

    def describe(self) -> str:
        return f"{units.count(self.n, 'float')} at stride {self.stride}"


@dataclass(frozen=True)
class Chains(Problem):
    """Chain j starts at j and repeats v = v * decay + x[i]; y[i] is the sum of the chains."""

    n: int
    steps: int
    chains: int = 8
    decay: float = 1 - 2**-10

    tolerance = (1e-4, 1e-3)

    def buffers(self) -> tuple[Buffer, ...]:
        return Move(self.n).buffers()

    def scalars(self) -> tuple[float, ...]:
        return self.steps, self.chains, self.decay

    @property
    def flops(self) -> int:
        return 2 * self.n * self.steps * self.chains

    @property
    def scale(self) -> float:
        return super().scale * self._gain

    @property
    def _gain(self) -> float:
        return self.chains * (1 - self.decay**self.steps) / (1 - self.decay)

    def expected(self, read: Reader, rows: range) -> Values:
        return read("x", rows) * self._gain + sum(range(self.chains)) * self.decay**self.steps

    def describe(self) -> str:
        return f"{self.n:,} threads of {self.steps * self.chains:,} multiply-adds"
