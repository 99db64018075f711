"""cuBLAS, as the peer of the reader's dense kernels."""

from contextlib import suppress
from itertools import product
from typing import Any

import cupy
import numpy as np

from gpulab.catalog.problem import Problem
from gpulab.errors import UnavailableError
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace

ONE, ZERO = np.ones(1), np.zeros(1)  # cuBLAS takes alpha and beta by address


class Cublas(Runner):
    """A call and a ReLU for each layer. Rearranging the weights is not held against it.

    cuBLAS is column-major, so to it a matrix as given is outputs × inputs.
    """

    name = "cuBLAS"

    def __init__(self, workspace: Workspace, routine: str, weights: list[Any]) -> None:
        try:
            from cupy_backends.cuda.libs import cublas

            self._cublas, self._handle = cublas, cupy.cuda.device.get_cublas_handle()
        except (ImportError, RuntimeError) as error:
            raise UnavailableError(f"cuBLAS cannot start: {error}. Run `make install`.") from None
        self._y, x, *self._given = map(workspace.array, range(4))
        self._routine, self._weights = routine, weights
        self._transposed = weights[0].data.ptr != self._given[0].data.ptr
        self.setting = routine + ", weights transposed" * self._transposed
        hidden = cupy.empty(weights[0].shape[1])
        layers = zip((hidden, self._y), (x, hidden), weights, strict=True)
        self._calls = [(layer[0], self._arguments(*layer)) for layer in layers]

    @property
    def may_round(self) -> bool:
        return False

    def _arguments(self, y: Any, x: Any, w: Any) -> tuple[int, ...]:
        inputs, outputs = w.shape
        plain, alpha, beta = self._cublas.CUBLAS_OP_N, ONE.ctypes.data, ZERO.ctypes.data
        op = self._cublas.CUBLAS_OP_T if self._transposed else plain
        rows, columns = (inputs, outputs) if self._transposed else (outputs, inputs)
        operands = (alpha, w.data.ptr, rows, x.data.ptr)
        if self._routine == "dgemv":
            return op, rows, columns, *operands, 1, beta, y.data.ptr, 1
        return op, plain, outputs, 1, inputs, *operands, inputs, beta, y.data.ptr, outputs

    def before(self) -> None:
        if self._transposed:
            for copy, given in zip(self._weights, self._given, strict=True):
                copy[...] = given
        # Its dispatch is far slower when that code has left the CPU's caches.
        self.run()
        self._y.fill(np.nan)

    def run(self) -> None:
        multiply = getattr(self._cublas, self._routine)
        for y, arguments in self._calls:
            multiply(self._handle, *arguments)
            cupy.maximum(y, 0.0, out=y)


def runners(problem: Problem, workspace: Workspace) -> list[Runner]:
    """As a matrix times a vector and as a product of matrices, with the weights either way up."""
    given = [workspace.array(2), workspace.array(3)]
    layouts = [given]
    with suppress(MemoryError):  # a small GPU has no room for a second copy
        layouts.append([cupy.empty(w.shape, order="F") for w in given])
    return [Cublas(workspace, *setting) for setting in product(("dgemv", "dgemm"), layouts)]
