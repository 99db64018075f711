"""Which kernels conv2d picks, and what it asks of CUDA."""

import ctypes
import itertools
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

import gpulab
from gpulab.catalog.convolution import Convolution
from gpulab.machine.gpu import GENERIC, MAX_GRID, MAX_THREADS
from gpulab.measure.subject import Subject
from gpulab.network.architecture import NETWORKS
from gpulab.plan.model import Launch
from gpulab.worker.program import bind, compile_plans


def launches(problem, device, name="conv2d"):
    steps = Subject.of(name, None, {}).plan(problem, device).steps
    return [step for step in steps if isinstance(step, Launch)]


@pytest.mark.parametrize("network", NETWORKS.values(), ids=list(NETWORKS))
def test_every_course_network_gets_register_tiles_and_then_tensor_cores(network, hopper):
    for device, name in itertools.product((GENERIC, hopper), ("conv2d", "conv2d-fp16")):
        is_wide = (device, name, network) == (hopper, "conv2d", NETWORKS["fall2019"])
        layers = (Convolution.of(layer, 100_000) for layer in network.layers)
        last = [launches(layer, device, name)[-1].name for layer in layers]
        assert last == ["conv_pixels", "conv_warpgroup" if is_wide else "conv_split"]


@pytest.mark.nvrtc
def test_hopper_s_kernel_has_its_own_instruction_and_fits_two_blocks(hopper):
    plan = Subject.of("conv2d", None, {}).plan(Convolution(9, 12, 24, 33, 33, 5), hopper)
    (program,) = compile_plans([plan], hopper)
    bind(program, hopper, 0)
    (row,) = program.resources(hopper)
    assert b"sm_90a" in program.modules[0].binary and not program.warnings()
    assert row["spills"] == 0 and row["occupancy"] * hopper.threads_per_multiprocessor == 2 * 128


def test_a_v100_gets_no_tensor_cores():
    layer = Convolution.of(NETWORKS["fall2019"].layers[1], 1)
    assert [step.name for step in launches(layer, replace(GENERIC, arch=70))] == ["conv_rows"]


def test_an_image_beyond_32_bit_indices_gets_the_general_kernel(hopper):
    (step,) = launches(Convolution(B=1, C=1, M=1, H=50_000, W=50_000, K=3), hopper)
    assert step.name == "conv_general"


def test_any_shape_keeps_within_the_gpu_s_limits(hopper):
    chance, seen = random.Random(0), set()
    for _ in range(300):
        K = chance.choice([1, 2, 3, 5, 7, 12])
        H, W = (K + chance.choice([0, 9, 30, 41, 120, 70_000]) for _ in "HW")
        C, M = chance.choice([1, 2, 4, 7, 12, 32, 600]), chance.choice([1, 8, 16, 24, 64, 70_001])
        problem = Convolution(chance.choice([1, 70_000, 2**31]), C, M, H, W, K)
        device = chance.choice([GENERIC, hopper])
        for step in launches(problem, device):
            seen.add(step.name)
            assert all(1 <= n <= most for n, most in zip(step.grid, MAX_GRID, strict=True)), problem
            assert step.block[0] <= MAX_THREADS and step.shared_mem <= device.shared_per_block
    assert {"conv_split", "conv_pixels", "conv_general"} <= seen


@pytest.fixture
def cuda_calls(monkeypatch, tensors_on_the_cpu, hopper):
    """A driver that only takes notes. Each module gets a number, which its symbols carry."""
    from gpulab.library import queueing

    calls, numbers = [], itertools.count(1)

    def launch(kernel, *rest):
        first_argument = ctypes.POINTER(ctypes.c_uint64).from_address(rest[8])[0]
        calls.append(("launch", kernel, first_argument, rest[7]))

    driver = SimpleNamespace(
        moduleLoadData=lambda binary: next(numbers),
        moduleGetFunction=lambda module, symbol: module,
        moduleGetGlobal=lambda module, symbol: module,
        launchKernel=launch,
    )
    runtime = SimpleNamespace(
        free=id,
        setDevice=id,
        memcpyDeviceToDevice=3,
        memcpyAsync=lambda to, origin, nbytes, kind, on: calls.append(("copy", to, origin, on)),
    )
    monkeypatch.setattr("gpulab.worker.gpu.modules.driver", driver)
    monkeypatch.setattr("gpulab.worker.gpu.modules.runtime", runtime)
    monkeypatch.setattr(queueing, "runtime", runtime)
    monkeypatch.setattr(queueing, "_device", lambda gpu: hopper)
    monkeypatch.setattr(queueing, "_modules", {})
    queueing._replay.cache_clear()
    yield calls
    queueing._replay.cache_clear()


def test_each_stream_has_its_own_constant_memory_and_a_shape_is_traced_once(
    cuda_calls, monkeypatch
):
    from gpulab.library import frameworks, queueing

    torch = pytest.importorskip("torch")
    x, k = torch.zeros(2, 1, 8, 8), torch.zeros(2, 1, 3, 3)
    queueing._program.cache_clear()
    for stream, module in ((700, 1), (800, 2), (700, 1)):
        monkeypatch.setattr(frameworks.PyTorch, "stream", lambda self, stream=stream: stream)
        y = gpulab.conv2d(x, k)
        assert cuda_calls[-2:] == [
            ("copy", module, k.data_ptr(), stream),
            ("launch", module, y.data_ptr(), stream),
        ]
    other = torch.ones_like(k)
    gpulab.conv2d(x, other)
    assert cuda_calls[-2] == ("copy", 1, other.data_ptr(), 700)
    assert queueing._program.cache_info().misses == 1
