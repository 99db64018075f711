"""Running plans on the GPU."""

import time
from collections import defaultdict
from functools import cached_property, partial

import cupy

from gpulab.machine.gpu import Device
from gpulab.plan.model import Call, Copy, Launch, Memory, Record, SetConstant, Source, Step, Zero
from gpulab.toolchain.compiled import Compiled
from gpulab.worker.arguments import Bound
from gpulab.worker.backend import Action, Backend, CpuBackend, c_call
from gpulab.worker.gpu import harness
from gpulab.worker.gpu.modules import ADDRESS, Launches, LoadedModule
from gpulab.worker.gpu.runtime import ERRORS, explain, runtime
from gpulab.worker.program import Program
from gpulab.worker.regions import Region
from gpulab.worker.workspace import Allocation, Workspace

CONTROL_STEPS, CONTROL_REPEATS = 2**17, 5


class GpuBackend(Backend):
    xp = cupy

    def __init__(self, device: Device) -> None:
        self._device = device
        self._modules: dict[object, LoadedModule] = {}
        # These streams wait for the default stream and it for them, as in a plain CUDA program.
        self._streams: dict[int, int] = defaultdict(runtime.streamCreate, {0: 0})
        self._events: dict[int, int] = defaultdict(
            partial(runtime.eventCreateWithFlags, runtime.eventDisableTiming)
        )
        self._launches = Launches()

    def allocate(self, memory: Memory, nbytes: int) -> Allocation:
        if memory == "host":
            return CpuBackend().allocate(memory, nbytes)
        return harness.CudaAllocation(nbytes, pinned=memory == "pinned")

    def actions(self, program: Program, workspace: Workspace) -> list[Action]:
        self._launches = Launches()  # lets go of the previous plan's arguments
        modules = {
            index: self._loaded(program.plan.sources[index], module)
            for index, module in enumerate(program.modules)
            if program.plan.sources[index].language == "cuda"
        }
        launches = [step for step in program.plan.steps if isinstance(step, Launch)]
        distinct = {(s.source, s.name, s.shared_mem): s for s in launches}
        for launch in sorted(distinct.values(), key=lambda s: s.shared_mem):
            modules[launch.source].allow_shared_memory(launch)
        return [
            self._action(step, program.arguments.get(index, []), program, modules, workspace)
            for index, step in enumerate(program.plan.steps)
        ]

    def _action(
        self,
        step: Step,
        bound: list[Bound],
        program: Program,
        modules: dict[int, LoadedModule],
        workspace: Workspace,
    ) -> Action:
        if isinstance(step, Call):
            call = c_call(step, program, bound, workspace)
            return lambda: (runtime.deviceSynchronize(), call())
        stream = self._streams[step.stream]
        if isinstance(step, Launch):
            values = [
                v if isinstance(v, bytes) else ADDRESS.pack(workspace.address(v)) for v in bound
            ]
            kernel = modules[step.source].kernels[step.name]
            return self._launches.prepare(
                kernel, step.grid, step.block, values, step.shared_mem, stream, step.cooperative
            )
        if isinstance(step, Copy | SetConstant):
            to = (
                workspace.address(step.to)
                if isinstance(step, Copy)
                else modules[step.source].constant(step.name)
            )
            origin, nbytes = workspace.address(step.origin), step.origin.nbytes
            return partial(runtime.memcpyAsync, to, origin, nbytes, runtime.memcpyDefault, stream)
        if isinstance(step, Zero):
            region = workspace.regions[step.to.buffer].part(step.to.offset, step.to.nbytes)
            if workspace.buffers[step.to.buffer].memory == "host":
                return partial(region.array("uint8").fill, 0)
            return partial(runtime.memsetAsync, region.address, 0, region.nbytes, stream)
        if isinstance(step, Record):
            return partial(runtime.eventRecord, self._events[step.event], stream)
        return partial(runtime.streamWaitEvent, stream, self._events[step.event])

    def _loaded(self, source: Source, compiled: Compiled) -> LoadedModule:
        # One cubin can serve plans that name different kernels or constants of it. Two sources can
        # also give one cubin, and each must keep constant memory of its own.
        key = (source, compiled.binary, (*compiled.functions,), (*compiled.constants,))
        if key not in self._modules:
            self._modules[key] = LoadedModule(compiled)
        return self._modules[key]

    def complete(self, action: Action, doing: str) -> None:
        try:
            action()
            runtime.deviceSynchronize()
        except ERRORS as error:
            raise explain(error, doing) from None

    @cached_property
    def _evictor(self) -> Region:
        return harness.CudaAllocation(2 * self._device.l2_cache).region

    def settle(self) -> None:
        # By reading, since writing would leave lines for the timed kernel to write back.
        self._evictor.checksum()
        runtime.deviceSynchronize()

    def control(self) -> list[float]:
        threads = self._device.multiprocessors * self._device.threads_per_multiprocessor
        times = []
        for _ in range(1 + CONTROL_REPEATS):
            runtime.deviceSynchronize()
            start = time.perf_counter()
            harness.launch("control", threads, harness.results().address, CONTROL_STEPS)
            runtime.deviceSynchronize()
            times.append(time.perf_counter() - start)
        return times[1:]  # the first wakes an idle GPU
