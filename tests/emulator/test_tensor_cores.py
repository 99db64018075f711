"""`mma`: the emulator's model, the stand-in for a V100, and on a GPU the instruction itself."""

import re

import numpy as np
import pytest

from gpulab.toolchain import nvrtc

PRODUCT = """
__global__ void f(float (*d)[8], const half (*a)[16], const half (*b)[8]) {
  const int g = threadIdx.x / 4, t = threadIdx.x % 4 * 2;
  auto across = [&](int row, int column) { return half2(a[row][column], a[row][column + 1]); };
  auto down = [&](int row) { return half2(b[row][g], b[row + 1][g]); };
  const half2 left[4] = {across(g, t), across(g + 8, t), across(g, t + 8), across(g + 8, t + 8)};
  const half2 right[2] = {down(t), down(t + 8)};
  float sums[4] = {d[g][t], d[g][t + 1], d[g + 8][t], d[g + 8][t + 1]};
  mma(sums, left, right);
  d[g][t] = sums[0], d[g][t + 1] = sums[1], d[g + 8][t] = sums[2], d[g + 8][t + 1] = sums[3];
}"""
HEADER = "#include <gpulab_mma.h>"


def operands():
    chance = np.random.default_rng(1)
    shapes = {(16, 16): "float16", (16, 8): "float16"}
    a, b = (chance.integers(-99, 99, shape).astype(dtype) for shape, dtype in shapes.items())
    return chance.integers(-99, 99, (16, 8)).astype("float32"), a, b


def test_fragments_make_the_matrix_product(run_kernel):
    d, a, b = operands()
    a[3, 5], a[9, 0] = np.nan, np.inf
    with np.errstate(invalid="ignore"):
        expected = d + (a.astype("float32")[:, :, None] * b).sum(axis=1)
    run_kernel(HEADER + PRODUCT, "f", 1, 32, d, a, b)
    np.testing.assert_array_equal(d, expected)


def test_sums_are_cut_off_and_not_rounded(run_kernel):
    d, a, b = (np.zeros_like(array) for array in operands())
    d[:2], a[:2, 0], b[0] = [[1], [-1]], [1.5 * 2**-12, -1.5 * 2**-12], 2**-12
    run_kernel(HEADER + PRODUCT, "f", 1, 32, d, a, b)
    assert np.float32(1 + 1.5 * 2**-24) > 1 and d[:2, 0].tolist() == [1, -1]


def test_the_stand_in_for_a_v100_makes_the_same_product(run_kernel):
    header = re.sub(r"#if __CUDA_ARCH__.*#else|#endif|#pragma once", "", nvrtc.MMA, flags=re.DOTALL)
    header = re.sub(r"asm\(.*", "mma_lane = threadIdx.x;", header)
    d, a, b = operands()
    expected = d + a.astype("float32") @ b.astype("float32")
    run_kernel(header + PRODUCT, "f", 1, 32, d, a, b)
    np.testing.assert_array_equal(d, expected)


@pytest.mark.parametrize(
    ("call", "lanes"),
    [("if (g < 7) mma(sums, left, right);", 28), ("if (t) mma(sums, left, right);\nelse {}", 8)],
)
def test_a_call_by_part_of_a_warp_is_a_fault(emulate, call, lanes):
    call = call.replace("{}", "mma(sums, left, right);")
    source = HEADER + PRODUCT.replace("mma(sums, left, right);", call)
    (finding,) = emulate(source, 1, 32, *operands()).findings
    assert finding.kind == "barrier" and f"{lanes} of the warp's 32 lanes" in finding.message
    assert "mma(" in source.splitlines()[finding.lines[0] - 1]
