import os
import shutil

import numpy as np
import pytest

import gpulab
from gpulab.emulator import building, compiler, counts, faults
from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Limits, Memory, Script
from gpulab.errors import SolutionError
from gpulab.machine.gpu import GENERIC
from gpulab.measure import session
from gpulab.plan.model import Buffer
from gpulab.plan.tracing import trace
from gpulab.worker.backend import CpuBackend
from gpulab.worker.mirror import Mirror
from gpulab.worker.program import Program, bind, compile_plans, units_of
from gpulab.worker.workspace import GUARD, Workspace

# To try another compiler or processor: GPULAB_TEST_COMPILERS=aarch64-linux-gnu-g++, and a runner.
COMPILERS = os.environ.get("GPULAB_TEST_COMPILERS", "g++ clang++").split()
ARCH = 90


def forget_compiler():
    for name in ("command", "version", "accepts", "fingerprint", "folder"):
        getattr(compiler, name).cache_clear()
    session.worker.stop()


def use_compiler(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", name)
        forget_compiler()
        yield name
    forget_compiler()


@pytest.fixture(scope="module", params=COMPILERS)
def each_compiler(request):
    yield from use_compiler(request.param)


@pytest.fixture(scope="module", params=[*COMPILERS, pytest.param("gpu", marks=pytest.mark.gpu)])
def each_target(request):
    yield from ["gpu"] if request.param == "gpu" else use_compiler(request.param)


class Run:
    """One launch, with no lab round it. Arrays are changed in place; a shape is bare scratch."""

    def __init__(self, source, kernel, grid, block, args, shared_mem=0):
        self.arrays = [arg for arg in args if isinstance(arg, np.ndarray)]
        shapes = [(array.shape, array.dtype.name) for array in self.arrays]
        buffers = [Buffer("given", *shape, "input") for shape in shapes]
        buffers += [Buffer("scratch", *shape, "scratch") for shape in shapes]

        def launcher(*stand_ins):
            given, copies = stand_ins[: len(shapes)], list(stand_ins[len(shapes) :])
            for copy, origin in zip(copies, given, strict=True):
                gpulab.copy(copy, origin)
            passed = [
                copies.pop(0)
                if isinstance(arg, np.ndarray)
                else gpulab.empty(arg)
                if isinstance(arg, tuple)
                else arg
                for arg in args
            ]
            gpulab.cuda(source)[kernel](grid, block, passed, shared_mem=shared_mem)

        self.plan = trace(launcher, buffers, GENERIC)

    def _with_arrays(self, allocate, xp, action):
        with Workspace(self.plan.buffers, allocate) as workspace:
            workspace.poison()
            for index, array in enumerate(self.arrays):
                workspace.array(index)[...] = xp.asarray(array)
            outcome = action(workspace)
            for index, array in enumerate(self.arrays, start=len(self.arrays)):
                values = workspace.regions[index].read("uint8")[: array.nbytes]
                array[...] = values.view(array.dtype).reshape(array.shape)
        return outcome

    def emulate(self, mode="checking", block_limit=6):
        builds = [building.build(*unit, ARCH, mode != "plain") for unit in units_of(self.plan)]
        program = Program(self.plan, [build.compiled() for build in builds])
        bind(program, GENERIC, None)
        script = Script(self.plan, builds, program.arguments, mode, Limits(block_limit, 60))

        def replay(workspace):
            with Mirror(workspace) as mirror:
                mirror.send()
                entries = script.run(Memory(mirror.descriptor, mirror.starts, GUARD))
                mirror.receive()
            return entries

        entries = self._with_arrays(CpuBackend().allocate, np, replay)
        legend = Legend(script, program.modules)
        self.printed, self.counts = script.printed, counts.by_kernel(entries, legend)
        self.findings = faults.findings(entries, legend, "a test")
        return self

    def on_gpu(self):
        from gpulab.worker.gpu.backend import GpuBackend

        backend, (program,) = GpuBackend(session.gpu()), compile_plans([self.plan], session.gpu())
        bind(program, session.gpu(), None)

        def replay(workspace):
            for action in backend.actions(program, workspace):
                backend.complete(action, "testing")

        self._with_arrays(backend.allocate, backend.xp, replay)


@pytest.fixture
def emulate(each_compiler):
    """Launches the source's kernel `f`."""

    def run(source, grid, block, *args, shared_mem=0, kernel="f", **how):
        return Run(source, kernel, grid, block, args, shared_mem).emulate(**how)

    return run


@pytest.fixture
def run_kernel(each_target):
    """The same expectations hold on each compiler's emulator and on a real GPU."""

    def run(source, kernel, grid, block, *args, shared_mem=0):
        launch = Run(source, kernel, grid, block, args, shared_mem)
        if each_target == "gpu":
            launch.on_gpu()
        elif launch.emulate().findings:
            raise SolutionError(*launch.findings)

    return run
