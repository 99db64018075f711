"""Arguments and limits, which are refused before anything runs, with or without a GPU."""

import numpy as np
import pytest

import gpulab
from gpulab.catalog.convolution import Convolution
from gpulab.errors import SolutionError
from gpulab.machine.gpu import GENERIC
from gpulab.plan.tracing import trace
from gpulab.worker.program import bind, compile_plans

pytestmark = pytest.mark.nvrtc

MODULE = gpulab.cuda("""
__constant__ float weights[8];
__global__ void f(float* out, int count, float gain) {}
__global__ void wide(float4* vectors) {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void hungry(volatile float* y) {
  float held[100];
#pragma unroll
  for (int i = 0; i < 100; i++) held[i] = y[i];
#pragma unroll
  for (int i = 0; i < 100; i++) y[99 - i] = held[i];
}""")


def bound(launcher, budget=None):
    plan = trace(launcher, Convolution(2, 1, 1, 5, 5, 3).buffers(), GENERIC)
    (program,) = compile_plans([plan], GENERIC)
    bind(program, GENERIC, budget)
    return program


def refusal(launcher, kind, budget=None):
    with pytest.raises(SolutionError) as caught:
        bound(launcher, budget)
    assert caught.value.findings[0].kind == kind
    return str(caught.value)


def test_scalars_take_the_declared_type():
    program = bound(lambda y, x, k: MODULE.f(1, 1, (y, np.float64(3.0), 2)))
    assert program.arguments[0][1:] == [np.int32(3).tobytes(), np.float32(2).tobytes()]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (lambda y: (y, 1), "Nothing is left for gain"),
        (lambda y: (y, 1, 2, 3), "takes 3 arguments, but the launcher passes 4"),
        (lambda y: (1, y, 1), "Parameter out of f is a pointer"),
        (lambda y: (y, y, 1), "Parameter count of f is one int32"),
        (lambda y: (y, 1.5, 1), "Parameter count of f is int32, but is given 1.5"),
        (lambda y: (y, 2**31, 1), "cannot hold 2,147,483,648"),
        (lambda y: (y, y.shape, 1), "is given a tuple"),
        (lambda y: (y[:, :, 0], 1, 1), "Parameter out of f is given a strided view of y"),
        (lambda y: (gpulab.empty(4, np.float64), 1, 1), "out of f points to float32"),
        (lambda y: (np.zeros(4, np.float32), 1, 1), "gpulab.empty"),
        (lambda y: (gpulab.empty(4, memory="host"), 1, 1), "is given host memory"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(args, words):
    assert words in refusal(lambda y, x, k: MODULE.f(1, 1, args(y)), "argument")


def test_a_misaligned_view():
    assert "aligned to 16" in refusal(lambda y, x, k: MODULE.wide(1, 1, (y[1],)), "argument")


def test_too_much_for_a_constant():
    message = refusal(lambda y, x, k: MODULE.set_constant("weights", k), "argument")
    assert "36 bytes into weights, which holds 32" in message


@pytest.mark.parametrize(
    ("grid", "block", "more", "words"),
    [
        ((1, 1, 65_536), 1, {}, "grid z is 65,536; the limit is 65,535"),
        ((1, 0), 1, {}, "must be at least 1"),
        (1, (64, 32), {}, "2,048 threads; the limit is 1,024"),
        (1, (1, 1, 65), {}, "block z is 65; the limit is 64"),
        (1, 1, {"shared_mem": 65_537}, "is 65,536"),
        (161, 256, {"cooperative": True}, "is 160"),
    ],
)
def test_an_impossible_launch_is_refused_with_the_limit(grid, block, more, words):
    assert words in refusal(lambda y, x, k: MODULE.f(grid, block, (y, 1, 1), **more), "launch")


def test_registers_limit_the_block():
    assert "registers a thread" in refusal(lambda y, x, k: MODULE.hungry(1, 1024, (y,)), "launch")


def test_launch_bounds_limit_the_block():
    assert "limit at 128" in refusal(lambda y, x, k: MODULE.bounded(1, 256, ()), "launch")


def test_scratch_beyond_the_gpu_or_the_budget():
    assert "has 15 GiB" in refusal(lambda y, x, k: gpulab.zeros(2**33), "launch")
    assert "budget is 1 KiB" in refusal(lambda y, x, k: gpulab.zeros(257), "launch", budget=1024)


def test_the_shared_case_with_float64_scratch(shared, only_finding):
    result = gpulab.check(shared / "cases" / "float64_scratch.py")
    assert "Parameter cols of spread" in only_finding(result, "argument")
