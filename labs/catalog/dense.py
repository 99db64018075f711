"""One sample through two dense layers, each followed by ReLU, with no bias, in float64."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab.catalog.lab import Cases, Lab, Peer
from gpulab.catalog.problem import MEAN_SQUARE, Problem, Reader, Values
from gpulab.errors import fault
from gpulab.plan.model import Buffer

INPUTS, HIDDEN, OUTPUTS = 50_176, 4_000, 1_000
CHECKSUM = 11_901_764_160  # the course's figure for the sum of the whole network's outputs
PERIOD = 50
SLOWER_IN_PYTHON = 10


@dataclass(frozen=True)
class Dense(Problem):
    """y = relu(relu(x @ w1) @ w2), on random values or on the course's pattern."""

    inputs: int
    hidden: int
    outputs: int
    patterned: bool = False
    lists: bool = False  # whether forward gets Python's own sequences in place of arrays

    tolerance = (1e-12, 1e-12)
    axes = ("output",)

    def buffers(self) -> tuple[Buffer, ...]:
        return (
            Buffer("y", (self.outputs,), "float64", "output"),
            Buffer("x", (self.inputs,), "float64", "input"),
            Buffer("w1", (self.inputs, self.hidden), "float64", "input"),
            Buffer("w2", (self.hidden, self.outputs), "float64", "input"),
        )

    @property
    def flops(self) -> int:
        return 2 * self.hidden * (self.inputs + self.outputs)

    @property
    def slowness(self) -> float:
        return SLOWER_IN_PYTHON if self.lists and self.patterned else 1

    @property
    def scale(self) -> float:
        if self.patterned:
            return float(self._exact().mean())
        # Each of the two ReLUs halves the mean square.
        return math.sqrt(self.inputs * self.hidden * MEAN_SQUARE**3 / 4)

    def fixed_input(self, name: str, rows: range) -> Values | None:
        if not self.patterned:
            return None
        columns = {"x": 1, "w1": self.hidden, "w2": self.outputs}[name]
        period = 0.5 + (_residues(PERIOD, columns) - 30) / PERIOD
        values = period[np.arange(rows.start, rows.stop) % PERIOD]
        return values[:, 0] if name == "x" else values

    def call(self, forward: Callable[..., Any], arrays: Sequence[Any]) -> None:
        if not self.lists:
            return super().call(forward, arrays)
        y, x, w1, w2 = arrays
        # Rows are views: as lists of floats, the whole of w1 would take 6.4 GB.
        outputs = y.tolist()
        forward(outputs, x.tolist(), _row_views(w1), _row_views(w2))
        if len(outputs) != len(y):
            raise fault(
                "wrong-output",
                f"y had {len(y):,} elements, and forward left it with {len(outputs):,}. Assign to "
                "its elements; do not append.",
            )
        y[:] = outputs
        return None

    def expected(self, read: Reader, rows: range) -> Values:
        if self.patterned:
            return self._exact()[rows.start : rows.stop]
        x, w1, w2 = self.operands(read)
        return relu(relu(x @ w1) @ w2)[rows.start : rows.stop]

    def operands(self, read: Reader) -> list[Values]:
        return [read(buffer.name, range(buffer.shape[0])) for buffer in self.buffers()[1:]]

    def _exact(self) -> Values:
        """The pattern's outputs in whole numbers, since each element is (residue - 5) / 50."""
        values = _residues(self.inputs, 1)[:, 0] - 5
        for width in (self.hidden, self.outputs):
            by_residue = np.array([values[residue::PERIOD].sum() for residue in range(PERIOD)])
            values = np.maximum(by_residue @ (_residues(PERIOD, width) - 5), 0)
        return values / PERIOD**3

    def checksum(self, read: Reader) -> float | None:
        return math.fsum(read("y", range(self.outputs))) if self.patterned else None

    @property
    def copies(self) -> int:
        """The whole network's checksum over this slice's, when its widths are whole periods."""
        return (HIDDEN // self.hidden) * (OUTPUTS // self.outputs)

    def describe(self) -> str:
        sizes = f"{self.inputs:,} → {self.hidden:,} → {self.outputs:,}"
        if not self.patterned:
            return f"a random {sizes} network"
        return f"the {sizes} network" if self.copies == 1 else f"a {sizes} slice of the network"


def relu(values: Values) -> Values:
    return np.maximum(values, 0)


def _residues(rows: int, columns: int) -> NDArray[np.int64]:
    return np.add.outer(np.arange(rows), np.arange(columns)) % PERIOD


def _row_views(matrix: Values) -> list[memoryview]:
    flat, width = matrix.reshape(-1).data, matrix.shape[1]
    return [flat[start : start + width] for start in range(0, len(flat), width)]


WHOLE = Dense(INPUTS, HIDDEN, OUTPUTS, patterned=True)


def whole_network(images: int, memory: int, lists: bool = False) -> Cases:
    """With fewer hidden units, in whole periods, if it would take over 60% of the memory."""
    for hidden in (HIDDEN, 2_000, 1_000, 500, 200, PERIOD):
        problem = Dense(INPUTS, hidden, OUTPUTS, patterned=True, lists=lists)
        if problem.bytes <= 0.6 * memory:
            break
    return {"network": problem}


def _python_slice(images: int, memory: int) -> Cases:
    return {"slice": Dense(INPUTS, 4 * PERIOD, PERIOD, patterned=True, lists=True)}


# Layers that widen and narrow, with rows and columns left over whatever the size of a group.
# The first is wide enough that ReLU never leaves only zeros, which would hide a mistake's cause.
SHAPES = (
    (3, 41, 37),
    (1, 2, 3),
    (64, 32, 16),
    (37, 131, 67),
    (1_031, 257, 101),
    (4_099, 1_009, 53),
)
CHECKS = tuple(Dense(*shape) for shape in SHAPES)
PYTHON_CHECKS = tuple(Dense(*shape, lists=True) for shape in SHAPES[:-1])

_lab = partial(Lab, shapes=CHECKS, sizes=whole_network, repeats=(15, 15))
LABS = (
    Lab("dense-python", "Pure Python", "python", PYTHON_CHECKS, _python_slice, (3, 3)),
    _lab("dense-numpy", "NumPy's product", "python"),
    _lab("dense-columns", "Plain C by columns", "cpu", repeats=(3, 3)),
    _lab("dense-rows", "Plain C by rows", "cpu"),
    _lab("dense-blas", "C calling BLAS", "cpu", library="blas"),
    _lab("dense-threads", "C with OpenMP and SIMD", "cpu"),
    _lab("dense-cuda", "CUDA kernel", "gpu", peers=(Peer("cublas", "cuBLAS", "dense_peer"),)),
)
