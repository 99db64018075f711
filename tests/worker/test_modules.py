"""Which loaded module a plan gets, with a mock for the driver."""

from itertools import count

import pytest

import gpulab
from gpulab.catalog.bandwidth import Fill
from gpulab.machine.gpu import GENERIC
from gpulab.measure.subject import Subject
from gpulab.worker.program import compile_plans

pytestmark = pytest.mark.nvrtc

SOURCE = """__constant__ float a[1], b[1];
__global__ void first(float* y) { *y = a[0]; }
__global__ void second(float* y) { *y = b[0]; }
"""


@pytest.fixture
def load(monkeypatch):
    from gpulab.worker.gpu import backend, modules

    handles = count()
    monkeypatch.setattr(modules.runtime, "free", lambda _: None)
    monkeypatch.setattr(modules.driver, "moduleLoadData", lambda _: next(handles))
    monkeypatch.setattr(modules.driver, "moduleGetFunction", lambda handle, _: handle)
    gpu = backend.GpuBackend(GENERIC)

    def loaded(kernel, constant=None, **defines):
        module = gpulab.cuda(SOURCE, defines)

        def forward(y, value):
            if constant:
                module.set_constant(constant, y)
            module[kernel](1, 1, (y,))

        plan = Subject.of(forward, "gpu-write", {}).plan(Fill(1), GENERIC)
        (program,) = compile_plans([plan], GENERIC)
        return gpu._loaded(plan.sources[0], program.modules[0])

    return loaded


def test_plans_that_use_different_parts_of_one_source_each_find_theirs(load):
    assert "first" in load("first").kernels and "second" in load("second").kernels
    assert all(name in load("first", name).compiled.constants for name in "ab")
    assert load("first") is load("first")


def test_sources_that_give_one_cubin_do_not_share_constant_memory(load):
    assert load("first", UNUSED=1).kernels != load("first", UNUSED=2).kernels
