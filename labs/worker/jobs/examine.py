"""Trying one of the things that gpulab relies on, for `gpulab doctor`."""

from collections.abc import Callable
from typing import Any

from gpulab import units
from gpulab.errors import UnavailableError
from gpulab.plan.model import Source
from gpulab.toolchain import cc, nvrtc
from gpulab.worker.gpu.probe import find_device
from gpulab.worker.peers import pytorch


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    examinations: dict[str, Callable[[], str]] = {
        "C": cc.version,
        "OpenMP": _openmp,
        "NVRTC": _nvrtc,
        "GPU": _gpu,
        "CUPTI": _cupti,
        "PyTorch": lambda: pytorch(on_gpu=False).__version__,
        "cuDNN": _cudnn,
    }
    result["found"] = examinations[request["what"]]()


def _openmp() -> str:
    if not cc.has_openmp():
        raise UnavailableError(f"{cc.NO_OPENMP} Install GCC and name it in the variable CC.")
    return "parallel loops use every core"


def _nvrtc() -> str:
    arches = nvrtc.library().getSupportedArchs()
    return "{}.{}, for sm_{} to sm_{}".format(*nvrtc.version(), min(arches), max(arches))


def _gpu() -> str:
    device = find_device()
    nvrtc.compile_cuda(Source("cuda", "__global__ void empty() {}\n"), device.arch)
    return f"{device.name}, sm_{device.arch}, {units.size(device.memory)}"


def _require_gpu() -> None:
    try:
        find_device()
    except UnavailableError:
        raise UnavailableError("It needs a GPU. Stored measurements stand in.") from None


def _cupti() -> str:
    _require_gpu()
    from gpulab.worker.gpu.tracer import Tracer

    with Tracer().tracing("nothing"):
        return "profile can trace kernels and API calls"


def _cudnn() -> str:
    _require_gpu()
    return f"version {pytorch(on_gpu=True).backends.cudnn.version()}"
