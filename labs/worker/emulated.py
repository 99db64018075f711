"""Running plans on the emulator. It is a process of its own, which shares only their arrays."""

import contextlib
import ctypes
import mmap
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpulab import units
from gpulab.emulator import building, compiler, faults, support
from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Entry, Limits, Memory, Mode, Script
from gpulab.errors import SolutionError
from gpulab.machine import cpu
from gpulab.machine.gpu import Device
from gpulab.plan import model
from gpulab.worker import channel
from gpulab.worker.backend import Backend, CpuBackend
from gpulab.worker.program import Unit, units_of
from gpulab.worker.regions import HostRegion, Region
from gpulab.worker.runners import Runner
from gpulab.worker.task import Case, Task
from gpulab.worker.workspace import GUARD, Workspace

# Seconds of CPU time: for one block; and for a case, plus its operations at a very low rate.
BLOCK_LIMIT, GRACE, SLOWEST_FLOPS = 6, 12, 4e6
PAGES = 2**16  # a multiple of every system's page size

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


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
        with SharedFile() as file, Workspace(case.program.plan.buffers, file.allocate) as workspace:
            yield workspace, [EmulatedRunner(case, legend, file)]

    def cancel(self) -> None:
        self._cancelled = True
        for script in self._scripts:
            script.cancel()


class EmulatedRunner(Runner):
    def __init__(self, case: Case, legend: Legend, file: "SharedFile") -> None:
        self.name, self.legend = f"{case.program.names()} on the emulator", legend
        self._case, self._memory = case, Memory(file.descriptor, file.starts, GUARD)
        self.entries: list[Entry] = []

    def run(self) -> None:
        self.entries = self.legend.script.run(self._memory)
        if found := faults.findings(self.entries, self.legend, self._case.problem.describe()):
            raise SolutionError(*found)


class SharedFile(contextlib.ExitStack):
    """One file for all of a plan's buffers, since there may be more of them than descriptors."""

    def __init__(self) -> None:
        super().__init__()
        if hasattr(os, "memfd_create"):
            self.descriptor = os.memfd_create("gpulab")
            self.callback(os.close, self.descriptor)
        else:
            self.descriptor = self.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
        self.starts: list[int] = []
        self._size = 0

    def allocate(self, memory: model.Memory, nbytes: int) -> "Mapping":
        start, self._size = self._size, self._size + -(-nbytes // PAGES) * PAGES
        if self._size > (free := cpu.free_memory()) / 2:
            raise support.NeedsGpuError(
                f"{units.size(self._size)} of arrays on a computer with {units.size(free)} free"
            )
        os.ftruncate(self.descriptor, self._size)
        self.starts.append(start)
        return Mapping(self.descriptor, start, nbytes)


class Mapping:
    def __init__(self, descriptor: int, start: int, nbytes: int) -> None:
        access = mmap.PROT_READ | mmap.PROT_WRITE
        address = _libc.mmap(None, nbytes, access, mmap.MAP_SHARED, descriptor, start)
        if address == np.iinfo(np.uintp).max:
            raise MemoryError
        self.region: Region = HostRegion(address, nbytes)

    def free(self) -> None:
        _libc.munmap(self.region.address, self.region.nbytes)
