"""Putting a plan on a stream of this process."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial

from gpulab.catalog.convolution import Convolution
from gpulab.cells.solution import Solution, resolve
from gpulab.errors import UnavailableError, fault
from gpulab.machine.gpu import Device
from gpulab.plan.model import Buffer, Call, Copy, Launch, SetConstant, Source, View, Zero
from gpulab.plan.tracing import trace
from gpulab.worker.gpu.probe import find_device
from gpulab.worker.program import Program, bind, compile_unit, units_of

try:
    from gpulab.worker.gpu.modules import Launches, LoadedModule
    from gpulab.worker.gpu.runtime import runtime
except ImportError:
    raise UnavailableError(
        "gpulab launches its kernels through CuPy, for PyTorch's tensors too. Install its "
        "extra cuda12 or cuda13."
    ) from None

PER_THREAD_STREAM = 2  # one handle, but a different stream in each thread

# A module's filters are in its own memory, so each stream has its own copy of the module, and one
# call's steps go onto a stream with no other's between them.
_modules: dict[tuple[Source, int, int, int], LoadedModule] = {}
_queueing = threading.Lock()


class Replay:
    """A plan's steps for one stream, with all that does not depend on the arrays already done.

    They go on that stream in order, so a plan's events have nothing to add.
    """

    def __init__(self, program: Program, gpu: int, stream: int) -> None:
        self.buffers = program.plan.buffers
        self._gpu, self._launches = gpu, Launches()
        self._views: list[tuple[View, ctypes.c_uint64]] = []  # each with its address in this call
        runtime.setDevice(gpu)
        with _queueing:
            self._actions = list(self._prepared(program, stream))

    def __call__(self, addresses: Sequence[int]) -> None:
        runtime.setDevice(self._gpu)  # a new thread has no context yet, and the driver needs one
        with _queueing:
            for view, address in self._views:
                address.value = addresses[view.buffer] + view.offset
            for action in self._actions:
                action()

    def _address(self, view: View) -> ctypes.c_uint64:
        self._views.append((view, ctypes.c_uint64()))
        return self._views[-1][1]

    def _prepared(self, program: Program, stream: int) -> Iterator[Callable[[], object]]:
        for index, step in enumerate(program.plan.steps):
            if isinstance(step, Launch):
                values: list[bytes | int] = [
                    v if isinstance(v, bytes) else ctypes.addressof(self._address(v))
                    for v in program.arguments[index]
                ]
                kernel = _module(program, step.source, self._gpu, stream).kernels[step.name]
                yield self._launches.prepare(
                    kernel, step.grid, step.block, values, step.shared_mem, stream, step.cooperative
                )
            elif isinstance(step, SetConstant):
                module = _module(program, step.source, self._gpu, stream)
                to = ctypes.c_uint64(module.constant(step.name))
                yield partial(_copy, to, self._address(step.origin), step.origin.nbytes, stream)
            elif isinstance(step, Copy):
                to, origin = self._address(step.to), self._address(step.origin)
                yield partial(_copy, to, origin, step.origin.nbytes, stream)
            elif isinstance(step, Zero):
                yield partial(_zero, self._address(step.to), step.to.nbytes, stream)


def _copy(to: ctypes.c_uint64, origin: ctypes.c_uint64, nbytes: int, stream: int) -> None:
    runtime.memcpyAsync(to.value, origin.value, nbytes, runtime.memcpyDeviceToDevice, stream)


def _zero(to: ctypes.c_uint64, nbytes: int, stream: int) -> None:
    runtime.memsetAsync(to.value, 0, nbytes, stream)


def enqueue(
    problem: Convolution, precision: str, addresses: list[int], gpu: int, stream: int
) -> None:
    """conv2d's plan. `addresses` are those of y, x and k."""
    _replay(problem, precision, gpu, stream, thread_of(stream))(addresses)


def thread_of(stream: int) -> int:
    """With its handle, this tells one stream from another."""
    return threading.get_ident() if stream == PER_THREAD_STREAM else 0


@lru_cache(maxsize=1024)
def _replay(problem: Convolution, precision: str, gpu: int, stream: int, thread: int) -> Replay:
    return Replay(_program(problem, precision, _device(gpu)), gpu, stream)


def program_for(solution: Solution, buffers: Sequence[Buffer], gpu: int) -> Program:
    """The caller allocates the scratch memory, which follows `buffers` in the plan."""
    return _compiled(solution, buffers, _device(gpu), budget=None)


@cache
def _device(gpu: int) -> Device:
    return find_device(gpu)


@lru_cache(maxsize=256)
def _program(problem: Convolution, precision: str, device: Device) -> Program:
    solution = resolve("conv2d" if precision == "fp32" else "conv2d-fp16")
    return _compiled(solution, problem.buffers(), device, budget=0)


def _compiled(
    solution: Solution, buffers: Sequence[Buffer], device: Device, budget: int | None
) -> Program:
    with solution.in_use():
        plan = trace(solution, buffers, device)
    if any(isinstance(step, Call) for step in plan.steps):
        raise fault("launch", "A launcher that runs on the caller's stream cannot call C.")
    program = Program(plan, [compile_unit(unit, device) for unit in units_of(plan)])
    bind(program, device, budget)
    return program


def _module(program: Program, source: int, gpu: int, stream: int) -> LoadedModule:
    key = (program.plan.sources[source], gpu, stream, thread_of(stream))
    if key not in _modules:
        module = LoadedModule(program.modules[source])
        for step in program.plan.steps:  # a source's sizes fix its shared memory
            if isinstance(step, Launch) and step.source == source:
                module.allow_shared_memory(step)
        _modules[key] = module
    return _modules[key]
