"""Everything that a launcher can ask for, on a real GPU."""

import math

import numpy as np
import pytest

import gpulab
from gpulab.catalog.labs import LABS
from gpulab.cells.solution import references
from gpulab.machine.occupancy import occupancy

pytestmark = pytest.mark.gpu

COPIES = gpulab.cuda(r"""
#include <cooperative_groups.h>
struct Line { float gain, offset; };

template <int SLOT>
__global__ void through_shared(float* y, const float* x, size_t n, Line line, double one, bool on) {
  extern __shared__ float slots[];
  const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || !on) return;
  volatile float* slot = slots + SLOT + threadIdx.x;
  *slot = x[i];
  y[i] = *slot * line.gain * (float)one + line.offset;
  if (i == 0 && n == 3) printf("n is %d\n", (int)n);
}

__global__ void reverse_twice(float* y, float* middle, const float* x, size_t n) {
  const auto grid = cooperative_groups::this_grid();
  for (size_t i = grid.thread_rank(); i < n; i += grid.size()) middle[n - 1 - i] = x[i];
  grid.sync();
  for (size_t i = grid.thread_rank(); i < n; i += grid.size()) y[i] = middle[n - 1 - i];
}""")


@pytest.mark.parametrize("lab", [name for name in references() if LABS[name].runs_on == "gpu"])
def test_every_reference_passes(lab):
    result = gpulab.check(lab)
    assert result.passed, result


def test_the_tuned_launcher_suits_other_shapes():
    result = gpulab.check("tuned", lab="convolution")
    assert result.passed, result


def test_templates_structures_printf_and_large_shared_memory():
    def forward(y, x):
        args = (y, x, x.size, np.float32([0.5, 0]), 2, True)
        COPIES["through_shared<15000>"](math.ceil(x.size / 256), 256, args, shared_mem=62 * 1024)

    result = gpulab.check(forward, lab="gpu-copy")
    assert result.passed, result
    assert "n is 3" in repr(result)


def test_a_cooperative_launch():
    def forward(y, x):
        args = (y, gpulab.empty(x.shape), x, x.size)
        COPIES.reverse_twice(gpulab.device().multiprocessors, 256, args, cooperative=True)

    assert gpulab.check(forward, lab="gpu-copy").passed


def test_events_order_streams(cuda_convolution):
    convolve = cuda_convolution()

    def forward(y, x, k):
        first, second, middle = gpulab.stream(), gpulab.stream(), gpulab.empty(y.shape)
        convolve(middle, x, k, stream=first)
        second.wait_event(first.record())
        gpulab.copy(y, middle, second)

    assert gpulab.check(forward).passed


@pytest.mark.parametrize("lab", ["naive", "shared", "coarsened", "tuned"])
def test_resources_and_occupancy_agree_with_the_driver(lab):
    from gpulab.measure.subject import Subject
    from gpulab.worker.gpu.modules import LoadedModule
    from gpulab.worker.gpu.runtime import driver
    from gpulab.worker.program import compile_plans

    device, subject = gpulab.device(), Subject.of(lab, None, {})
    (program,) = compile_plans([subject.plan(subject.lab.checks[-1], device)], device)
    ((name, function),) = program.modules[0].functions.items()
    kernel = LoadedModule(program.modules[0]).kernels[name]
    assert function.registers == driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_NUM_REGS, kernel)
    for threads in (32, 100, 192):
        for shared in (0, 1_000, 10_000):
            blocks = driver.occupancyMaxActiveBlocksPerMultiprocessor(kernel, threads, shared)
            ours = occupancy(device, threads, function.registers, function.shared + shared)
            assert ours.blocks == blocks


def test_a_profile_counts_every_launch_and_nothing_of_the_harness():
    profile = gpulab.profile("unroll", images=300)
    activities = profile.to_frame().set_index("name")
    assert activities["calls"].to_dict() == {"multiply": 600, "unroll_image": 600}
    assert activities["share"].sum() == pytest.approx(1)
    assert profile.to_frame("api_calls").set_index("name")["calls"]["cuLaunchKernel"] == 1200
    assert "close up" in profile._repr_html_()


def test_a_cold_profile_sees_start_up():
    calls = gpulab.profile("naive", images=100, whole_program=True).to_frame("api_calls")
    assert {"cudaMalloc", "cuModuleLoadData"} <= set(calls["name"])


def test_cudnn_is_timed_at_float32_accuracy():
    frame = gpulab.benchmark("cudnn", images=100).to_frame()
    assert len(frame) == 2 and (frame["error"] < 1e-5).all()


@pytest.mark.parametrize("solution", ["naive", "tuned", "torch-gpu"])
def test_the_published_accuracy(shared, solution):
    runs = gpulab.run(solution, weights=shared / "data" / "ece408-spring2019.npz")
    assert runs.to_frame()["accuracy"][0] == pytest.approx(0.8397, abs=2e-4)
