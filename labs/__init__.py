"""gpulab: write a kernel, check it, time it, profile it. Only the names in __all__ are public."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpulab.api import benchmark, check, compare, count, device, profile, run, solution, sweep
    from gpulab.errors import GpulabError
    from gpulab.library import conv2d
    from gpulab.loading.stopwatch import stopwatch
    from gpulab.operators import lstm, rnn
    from gpulab.plan.arrays import Array
    from gpulab.plan.memory import copy, empty, stream, zeros
    from gpulab.plan.modules import c, cuda

__all__ = [
    "Array",
    "GpulabError",
    "benchmark",
    "c",
    "check",
    "compare",
    "conv2d",
    "copy",
    "count",
    "cuda",
    "device",
    "empty",
    "lstm",
    "profile",
    "rnn",
    "run",
    "solution",
    "stopwatch",
    "stream",
    "sweep",
    "zeros",
]
_HOMES = (
    "errors",
    "loading.stopwatch",
    "plan.arrays",
    "plan.memory",
    "plan.modules",
    "api",
    "library",
    "operators",
)


def __getattr__(name: str) -> Any:
    # On demand, so that a worker loads nothing that draws.
    if name not in __all__:
        raise AttributeError(f"module 'gpulab' has no attribute {name!r}")
    modules = (importlib.import_module(f"gpulab.{home}") for home in _HOMES)
    globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    importlib.import_module("gpulab.magics").register(shell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
