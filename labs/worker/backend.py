"""What it takes to run a plan, and the CPU's way of doing it."""

import ctypes
import hashlib
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpulab import units
from gpulab.errors import fault
from gpulab.machine import cpu
from gpulab.plan.model import Call, Copy, Memory, View, Zero
from gpulab.toolchain.compiled import Compiled, Parameter
from gpulab.worker.arguments import Bound
from gpulab.worker.program import Program
from gpulab.worker.regions import HostAllocation
from gpulab.worker.workspace import Allocation, Workspace

Action = Callable[[], Any]


class Backend(ABC):
    xp: Any  # NumPy or CuPy

    @abstractmethod
    def allocate(self, memory: Memory, nbytes: int) -> Allocation: ...

    @abstractmethod
    def actions(self, program: Program, workspace: Workspace) -> list[Action]:
        """The plan's steps, with everything that need not be timed already done."""

    @abstractmethod
    def complete(self, action: Action, doing: str) -> None:
        """Call `action` and wait for all the work that it starts."""

    @abstractmethod
    def settle(self) -> None:
        """Before a timed run: finish earlier work, and evict it from the cache."""

    @abstractmethod
    def control(self) -> list[float]:
        """Times of a fixed piece of work. They vary when somebody else uses the device."""


class CpuBackend(Backend):
    xp = np

    def allocate(self, memory: Memory, nbytes: int) -> Allocation:
        # Linux promises any amount, and kills the process that then uses it.
        if nbytes > (free := cpu.free_memory()):
            raise MemoryError(f"This computer has {units.size(free)} free.")
        return HostAllocation(nbytes)

    def actions(self, program: Program, workspace: Workspace) -> list[Action]:
        actions: list[Action] = []
        for index, step in enumerate(program.plan.steps):
            if isinstance(step, Call):
                actions.append(c_call(step, program, program.arguments[index], workspace))
            elif isinstance(step, Copy):
                to, origin = workspace.address(step.to), workspace.address(step.origin)
                actions.append(partial(ctypes.memmove, to, origin, step.to.nbytes))
            elif isinstance(step, Zero):
                actions.append(
                    partial(ctypes.memset, workspace.address(step.to), 0, step.to.nbytes)
                )
        return actions

    def complete(self, action: Action, doing: str) -> None:
        action()

    def settle(self) -> None:
        """The CPU's caches are left alone: chapter 6 measures them."""

    def control(self) -> list[float]:
        return []


_libraries: dict[bytes, ctypes.CDLL] = {}


def c_call(step: Call, program: Program, bound: list[Bound], workspace: Workspace) -> Action:
    module = program.modules[step.source]
    library, function = loaded_library(module), module.functions[step.name]
    values = [_c_value(v, p, workspace) for v, p in zip(bound, function.parameters, strict=True)]
    address = ctypes.c_void_p.in_dll(library, function.symbol).value or 0
    call = partial(ctypes.CFUNCTYPE(None, *map(type, values))(address), *values)
    if not hasattr(library, "omp_set_num_threads"):
        return call
    threads = program.plan.sources[step.source].threads or cpu.cores()
    return lambda: (library.omp_set_num_threads(threads), call())


def loaded_library(module: Compiled) -> ctypes.CDLL:
    if module.binary not in _libraries:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{hashlib.sha256(module.binary).hexdigest()}.so")
            path.write_bytes(module.binary)
            try:
                _libraries[module.binary] = ctypes.CDLL(str(path))
            except OSError as error:
                raise fault("compile", f"The compiled C cannot be loaded: {error}") from None
    return _libraries[module.binary]


def _c_value(value: Bound, parameter: Parameter, workspace: Workspace) -> Any:
    if isinstance(value, View):
        return ctypes.c_void_p(workspace.address(value))
    if parameter.pointer:
        return ctypes.c_void_p(None)
    if parameter.dtype is None:
        raise fault("argument", f"Parameter {parameter.name} must be a number or a pointer.")
    return np.ctypeslib.as_ctypes_type(np.dtype(parameter.dtype)).from_buffer_copy(value)
