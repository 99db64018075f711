"""The three things that can fill an output: a plan, a Python function, a library."""

import base64
import linecache
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from gpulab.catalog.problem import Problem
from gpulab.errors import SolutionError, UnavailableError, fault
from gpulab.library.convolution import convolve
from gpulab.plan.tracing import python_line
from gpulab.worker.backend import Backend
from gpulab.worker.program import Program
from gpulab.worker.workspace import Workspace


class Runner(ABC):
    name: str
    setting = ""  # which of a library's settings this is

    @property
    def may_round(self) -> bool:
        """A library may choose an algorithm that rounds more. That is reported, not refused."""
        return bool(self.setting)

    def before(self) -> None:
        """Untimed, once the inputs are in place."""
        return

    @abstractmethod
    def run(self) -> None: ...

    def after(self) -> None:
        """Untimed, before the output is read."""
        return


class PlanRunner(Runner):
    def __init__(self, program: Program, workspace: Workspace, backend: Backend) -> None:
        self.name = program.names()
        self._actions = backend.actions(program, workspace)

    def run(self) -> None:
        for action in self._actions:
            action()


class Conv2dRunner(Runner):
    """The library call itself, so that the time includes its Python."""

    name = "conv2d"

    def __init__(self, precision: str, workspace: Workspace) -> None:
        y, x, k = map(workspace.array, range(3))
        self._call = partial(convolve, x, k, precision, y)
        self._call()  # compiles

    def run(self) -> None:
        self._call()


class PythonRunner(Runner):
    name = "forward"

    def __init__(
        self, function: Callable[..., Any], problem: Problem, workspace: Workspace
    ) -> None:
        self._function, self._problem = function, problem
        self._arrays = [workspace.array(index) for index in range(len(workspace.buffers))]

    def run(self) -> None:
        try:
            self._problem.call(self._function, self._arrays)
        except (SolutionError, UnavailableError):  # the problem's own verdict on the call
            raise
        except (Exception, SystemExit) as error:
            what = f"{type(error).__name__}: {error}{python_line(error)}"
            raise fault("crash", f"forward stopped with {what}") from None


def unpickled(pickled: str) -> Callable[..., Any]:
    try:
        function, lines = pickle.loads(base64.b64decode(pickled))
    except (ImportError, AttributeError) as error:
        message = f"forward needs something that its own process cannot find: {error}."
        raise fault("crash", f"{message} Put its helpers in the lab cell.") from None
    # Not the notebook's name for the file: cloudpickle may have replaced that.
    filename = getattr(getattr(function.func, "__code__", None), "co_filename", "")
    linecache.cache[filename] = (0, None, lines, filename)
    return cast(Callable[..., Any], function)
