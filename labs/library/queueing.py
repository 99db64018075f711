"""Putting a plan on a stream of this process."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache

from gpulab.catalog.convolution import Convolution
from gpulab.cells.solution import Solution, resolve
from gpulab.errors import UnavailableError, fault
from gpulab.machine.gpu import Device
from gpulab.plan.model import Buffer, Call, Copy, Launch, SetConstant, Source, View, Zero
from gpulab.plan.tracing import trace
from gpulab.worker.gpu.probe import find_device
from gpulab.worker.program import Program, bind, compile_unit, units_of

try:
    from gpulab.worker.gpu.modules import ADDRESS, Launches, LoadedModule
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


def enqueue(
    problem: Convolution, precision: str, addresses: list[int], gpu: int, stream: int
) -> None:
    """conv2d's plan. `addresses` are those of y, x and k."""
    replay(_program(problem, precision, _device(gpu)), addresses, gpu, stream)


def program_for(solution: Solution, buffers: Sequence[Buffer], gpu: int) -> Program:
    """The caller allocates the scratch memory, which follows `buffers` in the plan."""
    return _compiled(solution, buffers, _device(gpu), budget=None)


def replay(program: Program, addresses: Sequence[int], gpu: int, stream: int) -> None:
    """Every step goes on the one stream, in order, so a plan's events have nothing to add."""

    def address(view: View) -> int:
        return addresses[view.buffer] + view.offset

    def copy(to: int, origin: View) -> None:
        runtime.memcpyAsync(
            to, address(origin), origin.nbytes, runtime.memcpyDeviceToDevice, stream
        )

    runtime.setDevice(gpu)  # a new thread has no context yet, and the driver's calls need one
    launches = Launches()
    with _queueing:
        for index, step in enumerate(program.plan.steps):
            if isinstance(step, Launch):
                bound = program.arguments[index]
                values = [v if isinstance(v, bytes) else ADDRESS.pack(address(v)) for v in bound]
                kernel = _module(program, step.source, gpu, stream).kernels[step.name]
                launches.prepare(
                    kernel, step.grid, step.block, values, step.shared_mem, stream, step.cooperative
                )()
            elif isinstance(step, SetConstant):
                copy(_module(program, step.source, gpu, stream).constant(step.name), step.origin)
            elif isinstance(step, Copy):
                copy(address(step.to), step.origin)
            elif isinstance(step, Zero):
                runtime.memsetAsync(address(step.to), 0, step.to.nbytes, stream)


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
    thread = threading.get_ident() if stream == PER_THREAD_STREAM else 0
    key = (program.plan.sources[source], gpu, stream, thread)
    if key not in _modules:
        module = LoadedModule(program.modules[source])
        for step in program.plan.steps:  # a source's sizes fix its shared memory
            if isinstance(step, Launch) and step.source == source:
                module.allow_shared_memory(step)
        _modules[key] = module
    return _modules[key]
