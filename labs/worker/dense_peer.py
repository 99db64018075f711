"""cuBLAS, as the peer of the reader's dense kernels."""

from typing import Any

import cupy
import numpy as np

from gpulab.catalog.problem import Problem
from gpulab.errors import UnavailableError
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace

ONE, ZERO = np.ones(1), np.zeros(1)  # cuBLAS takes alpha and beta by address


class Cublas(Runner):
    """A call and a ReLU for each layer, with nothing allocated between them.

    cuBLAS is column-major, so it sees each matrix as outputs × inputs, and needs no transpose.
    """

    name = "cuBLAS"

    def __init__(self, workspace: Workspace, routine: str) -> None:
        self.setting = routine
        try:
            from cupy_backends.cuda.libs import cublas

            self._cublas, self._handle = cublas, cupy.cuda.device.get_cublas_handle()
        except (ImportError, RuntimeError) as error:
            raise UnavailableError(f"cuBLAS cannot start: {error}. Run `make install`.") from None
        y, x, w1, w2 = map(workspace.array, range(4))
        hidden = cupy.empty(w1.shape[1])
        self._layers = ((hidden, x, w1), (y, hidden, w2))
        self._calls = [self._arguments(*layer) for layer in self._layers]

    @property
    def may_round(self) -> bool:
        return False

    def _arguments(self, y: Any, x: Any, w: Any) -> tuple[int, ...]:
        inputs, outputs = w.shape
        plain, alpha, beta = self._cublas.CUBLAS_OP_N, ONE.ctypes.data, ZERO.ctypes.data
        matrix = (alpha, w.data.ptr, outputs, x.data.ptr)
        if self.setting == "dgemv":
            return plain, outputs, inputs, *matrix, 1, beta, y.data.ptr, 1
        return plain, plain, outputs, 1, inputs, *matrix, inputs, beta, y.data.ptr, outputs

    def run(self) -> None:
        product = getattr(self._cublas, self.setting)
        for (y, _, _), arguments in zip(self._layers, self._calls, strict=True):
            product(self._handle, *arguments)
            cupy.maximum(y, 0.0, out=y)


def runners(problem: Problem, workspace: Workspace) -> list[Runner]:
    """As a matrix times a vector, and as a product of matrices, one of which has one column."""
    return [Cublas(workspace, routine) for routine in ("dgemv", "dgemm")]
