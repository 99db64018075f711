"""What conv2d refuses. A kernel would read such arguments as if they were right."""

from functools import lru_cache
from typing import Any

from gpulab.catalog.convolution import Convolution
from gpulab.errors import UsageError
from gpulab.library.frameworks import Framework, PyTorch, framework_of

PRECISIONS = ("fp32", "fp16")
AXES = {"x": "(images, channels, height, width)", "k": "(maps, channels, K, K)"}


def examined(x: Any, k: Any, precision: object) -> tuple[Framework, int, Convolution]:
    """The arrays' framework, their GPU, and their sizes."""
    if precision not in PRECISIONS:
        raise UsageError(f'conv2d takes precision="fp32" or "fp16", not {precision!r}.')
    framework, of_k = _framework("x", x), _framework("k", k)
    if framework.name != of_k.name:
        raise UsageError(
            f"conv2d takes two arrays of one kind, but x is {framework.name}'s and k is "
            f"{of_k.name}'s. Convert one with from_dlpack."
        )
    problem = _sizes(tuple(x.shape), tuple(k.shape))
    gpu, other = _gpu("x", x, framework), _gpu("k", k, framework)
    if gpu != other:
        raise UsageError(f"conv2d runs on one device, but x is on GPU {gpu} and k on GPU {other}.")
    return framework, gpu, problem


def _framework(name: str, array: Any) -> Framework:
    framework = framework_of(array)
    if framework is None:
        kind = f"{type(array).__module__}.{type(array).__name__}".removeprefix("builtins.")
        raise UsageError(
            f"conv2d takes CuPy arrays or PyTorch tensors on a GPU device, but {name} is a {kind}. "
            f"Pass cupy.asarray({name})."
        )
    if isinstance(framework, PyTorch) and array.layout != framework.module.strided:
        raise UsageError(f"conv2d takes dense tensors. Pass {name}.to_dense().")
    if array.dtype != framework.module.float32:
        raise UsageError(
            f"conv2d takes the dtype float32, at either precision, but {name} is {array.dtype}. "
            f"Pass {framework.to_float32.format(name)}."
        )
    if array.ndim != 4:
        raise UsageError(
            f"conv2d takes {name} with 4 dimensions, {AXES[name]}, but its shape is "
            f"{tuple(array.shape)}." + f" For just one, pass {name}[None]." * (array.ndim == 3)
        )
    return framework


def _gpu(name: str, array: Any, framework: Framework) -> int:
    gpu = framework.gpu_of(array)
    if gpu is None:
        raise UsageError(
            f"conv2d runs on a GPU, but {name} is on the device {array.device}. Pass "
            f"{framework.to_gpu.format(name)}."
        )
    return gpu


@lru_cache(maxsize=256)
def _sizes(x: tuple[int, ...], k: tuple[int, ...]) -> Convolution:
    (B, C, H, W), (M, channels, K, width) = x, k
    shapes = f"x is {x} and k is {k}"
    if channels != C:
        raise UsageError(
            f"conv2d needs as many channels in k as in x, but x has {C} and k has {channels}: "
            f"{shapes}. Channels are the second axis of both."
        )
    if width != K:
        raise UsageError(f"conv2d takes square filters, but those of k are {K} × {width}.")
    if not C or not K:
        raise UsageError(f"conv2d needs filters with at least one weight, but {shapes}.")
    if min(H, W) < K:
        raise UsageError(f"conv2d does not pad, so a filter must fit in an image, but {shapes}.")
    return Convolution(B, C, M, H, W, K)
