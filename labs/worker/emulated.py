"""Running plans on the emulator. It is a process of its own, which gets only their arrays."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from gpulab import units
from gpulab.emulator import building, compiler, faults, support
from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Entry, Limits, Memory, Mode, Script
from gpulab.errors import SolutionError
from gpulab.machine import cpu
from gpulab.machine.gpu import Device
from gpulab.worker import channel
from gpulab.worker.backend import Backend, CpuBackend
from gpulab.worker.mirror import Mirror, layout
from gpulab.worker.program import Unit, units_of
from gpulab.worker.runners import Runner
from gpulab.worker.task import Case, Task
from gpulab.worker.workspace import GUARD, Workspace

# Seconds of CPU time: for one block; and for a case, plus its operations at a very low rate.
BLOCK_LIMIT, GRACE, SLOWEST_FLOPS = 6, 12, 4e6


class EmulatedTask(Task):
    """Its cases may be run side by side."""

    def __init__(self, request: dict[str, Any], result: dict[str, Any], mode: Mode) -> None:
        self.mode, self._patience = mode, request["patience"]
        self._scripts: list[Script] = []
        self._cancelled = False
        # The first use ever builds the runtime, which need not wait for NVRTC.
        self._runtime = ThreadPoolExecutor(1).submit(compiler.runtime)
        super().__init__(request, result)
        for case in self.cases:
            case.on_gpu = False
            # The runtime keeps the real limits. This one is for a machine that is very busy.
            case.limit = 10 * self._limits(case).run

    @property
    def backend(self) -> Backend:
        """For what surrounds a run: the arrays are NumPy's, and nothing is queued."""
        return CpuBackend()

    def _limits(self, case: Case) -> Limits:
        run = GRACE + case.problem.flops / SLOWEST_FLOPS
        return Limits(BLOCK_LIMIT * self._patience, run * self._patience)

    def build(self, cases: list[Case]) -> None:
        """Each distinct source once, side by side."""
        for case in cases:
            support.refuse_steps(case.program.plan)
        wanted = {
            unit: bool(module.binary)
            for case in cases
            for unit, module in zip(units_of(case.program.plan), case.program.modules, strict=True)
        }
        channel.running("compiling for the emulator", channel.COMPILE_LIMIT)
        with ThreadPoolExecutor(cpu.cores()) as pool:
            built = pool.map(self._build, wanted, wanted.values())
            self._builds = dict(zip(wanted, built, strict=True))

    def _build(self, unit: Unit, vetted: bool) -> building.Build:
        assert isinstance(self.device, Device)
        try:
            return building.build(*unit, self.device.arch, watched=self.mode != "plain")
        except SolutionError as error:
            if not vetted:
                raise
            # NVRTC took it, so the shortcoming is the emulator's.
            first = error.findings[0]
            complaint = first.message.partition("\n")[0].partition(": ")[2] or first.message
            line = next(iter(first.lines), 0)
            raise support.NeedsGpuError(f"this code ({complaint})", line, unit[0]) from None

    def legend(self, case: Case) -> Legend:
        program = case.program
        if not program.arguments:
            self.bind(case)
        builds = [self._builds[unit] for unit in units_of(program.plan)]
        script = Script(program.plan, builds, program.arguments, self.mode, self._limits(case))
        self._scripts.append(script)
        if self._cancelled:
            script.cancel()
        self._runtime.result()
        return Legend(script, program.modules)

    @contextmanager
    def prepared(self, case: Case) -> Iterator[tuple[Workspace, list[Runner]]]:
        channel.preparing(f"preparing {case.label}")
        legend = self.legend(case)
        size, free = layout(case.program.plan.buffers)[-1], cpu.free_memory()
        if size > free / 4:  # they are held twice, and other cases run beside this one
            raise support.NeedsGpuError(
                f"{units.size(size)} of arrays on a computer with {units.size(free)} free"
            )
        with self.workspace(case) as workspace, Mirror(workspace) as mirror:
            yield workspace, [EmulatedRunner(case, legend, mirror)]

    def cancel(self) -> None:
        self._cancelled = True
        for script in self._scripts:
            script.cancel()


class EmulatedRunner(Runner):
    def __init__(self, case: Case, legend: Legend, mirror: Mirror) -> None:
        self.name, self.legend = f"{case.program.names()} on the emulator", legend
        self._case, self._mirror = case, mirror
        self.entries: list[Entry] = []

    def run(self) -> None:
        mirror = self._mirror
        mirror.send()
        self.entries = self.legend.script.run(Memory(mirror.descriptor, mirror.starts, GUARD))
        if found := faults.findings(self.entries, self.legend, self._case.problem.describe()):
            raise SolutionError(*found)
        mirror.receive()
