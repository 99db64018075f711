import contextlib
import ctypes
from dataclasses import replace

import pytest

import gpulab
from gpulab.emulator import building, faults
from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Limits, Memory, Script
from gpulab.library.frameworks import PyTorch
from gpulab.machine.gpu import GENERIC
from gpulab.measure.subject import Subject
from gpulab.worker.backend import CpuBackend
from gpulab.worker.mirror import Mirror
from gpulab.worker.program import Program, bind, units_of
from gpulab.worker.workspace import GUARD, Workspace

HOPPER = replace(
    GENERIC,
    arch=90,
    multiprocessors=1,  # so that a few images are more than its blocks
    shared_per_block=227 * 1024,
    shared_per_multiprocessor=228 * 1024,
    reserved_shared_per_block=1024,
)


@pytest.fixture
def hopper():
    return HOPPER


def emulated_enqueue(problem, precision, addresses, gpu, stream):
    name = "conv2d" if precision == "fp32" else "conv2d-fp16"
    plan = Subject.of(name, None, {}).plan(problem, HOPPER)
    builds = [building.build(*unit, HOPPER.arch, True) for unit in units_of(plan)]
    program = Program(plan, [build.compiled() for build in builds])
    bind(program, HOPPER, 0)
    script = Script(plan, builds, program.arguments, "checking", Limits(60, 600))
    assert all(address % 8 == 0 for address in addresses) and addresses[0] % 16 == 0
    with Workspace(plan.buffers, CpuBackend().allocate) as held, Mirror(held) as mirror:
        held.poison()
        for index in (1, 2):
            ctypes.memmove(held.regions[index].address, addresses[index], held.array(index).nbytes)
        mirror.send()
        entries = script.run(Memory(mirror.descriptor, mirror.starts, GUARD))
        assert faults.findings(entries, Legend(script, program.modules), "a test") == []
        mirror.receive()
        ctypes.memmove(addresses[0], held.regions[0].address, held.array(0).nbytes)


@pytest.fixture
def tensors_on_the_cpu(monkeypatch):
    """PyTorch's CPU tensors pass for those of GPU 0."""
    pytest.importorskip("cupy")
    monkeypatch.setattr(PyTorch, "gpu_of", lambda self, array: 0)
    monkeypatch.setattr(PyTorch, "on_gpu", lambda self, gpu: contextlib.nullcontext())
    monkeypatch.setattr(PyTorch, "stream", lambda self: 0)


class Target:
    def __init__(self, put, get, is_emulated=False):
        self.put, self.get, self.is_emulated = put, get, is_emulated

    def conv2d(self, x, k, precision="fp32"):
        return self.get(gpulab.conv2d(self.put(x), self.put(k), precision))


@pytest.fixture(
    params=["emulator", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("torch", "cupy"))]
)
def target(request, monkeypatch):
    """The same expectations hold on the emulator, which watches every access, and on a GPU."""
    if request.param == "cupy":
        import cupy

        return Target(cupy.asarray, cupy.ndarray.get)
    torch, device = pytest.importorskip("torch"), "cuda"
    if request.param == "emulator":
        request.getfixturevalue("tensors_on_the_cpu")
        monkeypatch.setattr("gpulab.library.queueing.enqueue", emulated_enqueue)
        device = "cpu"
    return Target(
        lambda a: torch.from_numpy(a).to(device), lambda t: t.cpu().numpy(), device == "cpu"
    )
