"""Trying one of the things that gpulab relies on, for `gpulab doctor`."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpulab import units
from gpulab.catalog.bandwidth import Fill
from gpulab.errors import UnavailableError
from gpulab.plan.model import Launch, Plan, Source, View
from gpulab.toolchain import cc, nvrtc
from gpulab.worker.gpu.probe import find_device
from gpulab.worker.nvidia_tools.nsight import Report
from gpulab.worker.nvidia_tools.sanitizer import sanitize
from gpulab.worker.peers import pytorch
from gpulab.worker.task import Task


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    examinations: dict[str, Callable[[], str]] = {
        "C": cc.version,
        "OpenMP": _openmp,
        "Emulator": _emulator,
        "NVRTC": _nvrtc,
        "GPU": _gpu,
        "Counters": _counters,
        "Sanitizer": _sanitizer,
        "CUPTI": _cupti,
        "PyTorch": lambda: pytorch(on_gpu=False).__version__,
        "cuDNN": _cudnn,
    }
    result["found"] = examinations[request["what"]]()


def _openmp() -> str:
    if not cc.has_openmp():
        raise UnavailableError(f"{cc.NO_OPENMP} Install GCC and name it in the variable CC.")
    return "parallel loops use every core"


def _emulator() -> str:
    from gpulab.emulator.compiler import describe

    return describe()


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


def _one_launch() -> dict[str, Any]:
    """A request to try a tool on: being installed does not mean being allowed."""
    _require_gpu()
    problem = Fill(1)
    source = Source("cuda", "__global__ void fill(float* y, float value) { *y = value; }\n")
    args = (View(0, 0, 4, "float32", True), problem.value)
    launch = Launch(0, "fill", args, (1, 1, 1), (1, 1, 1), 0, 0, False)
    plan = Plan(problem.buffers(), (source,), (launch,))
    case = {"label": "trial", "problem": problem.to_json(), "timed": False, "plan": plan.dumps()}
    return {"device": asdict(find_device()), "cases": [case], "scratch_budget": None}


def _counters() -> str:
    with tempfile.TemporaryDirectory(prefix="gpulab-") as folder:
        options = ("--metrics", "smsp__inst_executed.sum")
        report = Report(_one_launch(), [[0]], options, Path(folder))
    return f"Nsight Compute {report.version} can read the hardware counters for profile"


def _sanitizer() -> str:
    request, result = _one_launch(), dict[str, Any]()
    sanitize(request, Task(request, result), result, ["memcheck"])
    return f"compute-sanitizer {result['version']} works, for check with sanitize=True"


def _cupti() -> str:
    _require_gpu()
    from gpulab.worker.gpu.tracer import Tracer

    with Tracer().tracing("nothing"):
        return "profile can trace kernels and API calls"


def _cudnn() -> str:
    _require_gpu()
    return f"version {pytorch(on_gpu=True).backends.cudnn.version()}"
