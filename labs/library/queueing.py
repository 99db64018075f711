"""Putting conv2d's plan on a stream of this process."""

import threading
from functools import cache, lru_cache

from gpulab.catalog.convolution import Convolution
from gpulab.cells.solution import resolve
from gpulab.errors import UnavailableError
from gpulab.machine.gpu import Device
from gpulab.plan.model import Launch, SetConstant, Source, View
from gpulab.plan.tracing import trace
from gpulab.worker.gpu.probe import find_device
from gpulab.worker.program import Program, bind, compile_unit, units_of

try:
    from gpulab.worker.gpu.modules import ADDRESS, Launches, LoadedModule
    from gpulab.worker.gpu.runtime import runtime
except ImportError:
    raise UnavailableError(
        "conv2d launches its kernels through CuPy, for PyTorch's tensors too. Install gpulab's "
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
    """`addresses` are those of y, x and k."""

    def address(view: View) -> int:
        return addresses[view.buffer] + view.offset

    program = _program(problem, precision, _device(gpu))
    runtime.setDevice(gpu)  # a new thread has no context yet, and the driver's calls need one
    launches = Launches()
    with _queueing:
        for index, step in enumerate(program.plan.steps):
            assert isinstance(step, Launch | SetConstant)
            module = _module(program, step.source, gpu, stream)
            if isinstance(step, SetConstant):
                to, origin = module.constant(step.name), step.origin
                kind = runtime.memcpyDeviceToDevice
                runtime.memcpyAsync(to, address(origin), origin.nbytes, kind, stream)
                continue
            bound = program.arguments[index]
            values = [v if isinstance(v, bytes) else ADDRESS.pack(address(v)) for v in bound]
            kernel = module.kernels[step.name]
            launches.prepare(kernel, step.grid, step.block, values, step.shared_mem, stream)()


@cache
def _device(gpu: int) -> Device:
    return find_device(gpu)


@lru_cache(maxsize=256)
def _program(problem: Convolution, precision: str, device: Device) -> Program:
    solution = resolve("conv2d" if precision == "fp32" else "conv2d-fp16")
    with solution.in_use():
        plan = trace(solution, problem.buffers(), device)
    program = Program(plan, [compile_unit(unit, device) for unit in units_of(plan)])
    bind(program, device, budget=0)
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
