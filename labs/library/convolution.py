"""`gpulab.conv2d`."""

from typing import Any

from gpulab.cells.own_work import NO_CONV2D
from gpulab.cells.starters import in_handout
from gpulab.errors import UnavailableError
from gpulab.library.arguments import examined


def conv2d(x: Any, k: Any, precision: str = "fp32") -> Any:
    """The convolution of x (B, C, H, W) with k (M, C, K, K): unpadded, with stride 1 and no bias.

    Both are float32, and CuPy arrays or PyTorch tensors on a GPU; the result is of the same kind.
    The work goes on the current stream. "fp16" allows the operands to be rounded to half precision.
    """
    if in_handout():
        raise UnavailableError(NO_CONV2D)
    if getattr(x, "requires_grad", False) or getattr(k, "requires_grad", False):
        from gpulab.library.gradient import Differentiable

        return Differentiable.apply(x, k, lambda x, k: convolve(x, k, precision))  # type: ignore[no-untyped-call]
    return convolve(x, k, precision)


def convolve(x: Any, k: Any, precision: str, y: Any = None) -> Any:
    """Into `y`, if it is given."""
    framework, gpu, problem = examined(x, k, precision)
    from gpulab.library import queueing  # needs CuPy, which a refusal does not

    with framework.on_gpu(gpu):
        y = framework.empty(problem.buffers()[0].shape, x) if y is None else y
        if problem.B and problem.M:
            arrays = [y, framework.packed(x), framework.packed(k)]  # held until they are queued
            addresses = [framework.address(array) for array in arrays]
            queueing.enqueue(problem, precision, addresses, gpu, framework.stream())
    return y
