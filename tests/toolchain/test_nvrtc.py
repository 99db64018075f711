import pytest

from gpulab.errors import SolutionError, UnavailableError
from gpulab.plan.model import Source
from gpulab.toolchain.nvrtc import compile_cuda

pytestmark = pytest.mark.nvrtc

AS_STUDENTS_WRITE = """#include <cuda_fp16.h>
#include <stdint.h>
#include <stdio.h>
#define REAL float
const int SIDE = 4;
int twice(int a) { return 2 * a; }
__constant__ float weights[10][3];
template <int N>
__global__ void __launch_bounds__(256) f(REAL* __restrict__ y, const half2* x,  // a, b
                                         size_t n, uint8_t flag) {
  __shared__ float tile[N];
  tile[threadIdx.x] = weights[twice(n)][SIDE - flag];
  __syncthreads();
  y[0] = tile[1];
}
extern "C" __global__ void g() {}
"""


def findings(text, kernels=("f",), **fields):
    with pytest.raises(SolutionError) as caught:
        compile_cuda(Source("cuda", text, **fields), 75, kernels)
    assert {finding.kind for finding in caught.value.findings} == {"compile"}
    return caught.value.findings


def test_types_come_from_the_compiler_and_names_from_the_text():
    compiled = compile_cuda(Source("cuda", AS_STUDENTS_WRITE), 90, ["f<16>", "g"], ["weights"])
    kernel = compiled.functions["f<16>"]
    assert [(p.name, p.pointer, p.dtype, p.alignment) for p in kernel.parameters] == [
        ("y", True, "float32", 4),
        ("x", True, "float16", 4),
        ("n", False, "uint64", 8),
        ("flag", False, "uint8", 1),
    ]
    assert kernel.max_threads == 256 and compiled.functions["g"].max_threads is None
    assert kernel.shared == 64 and kernel.registers > 0 and kernel.spills == 0
    assert compiled.functions["g"].parameters == ()
    assert compiled.constants["weights"].nbytes == 120


def test_what_nvcc_accepts_compiles():
    text = """#include "cuda_runtime.h"
    #include <cmath>
    #include <cooperative_groups.h>
    #include <cuda_fp16.h>
    #include <mma.h>
    #include <string.h>
    using namespace std;
    __host__ int blocks(int n) { return ceil(n / 16.0); }
    __host__ __device__ uint32_t both(uint n) { return n; }
    __global__ void f(float* y, std::size_t n, int K) {
      y[both(n)] = std::ceil(y[0]) + pow(K, 2) + ceil(K / 2) + std::min(K, 1) + min(y[1], INFINITY);
    }\n"""
    assert len(compile_cuda(Source("cuda", text), 75, ["f"]).functions["f"].parameters) == 3


def test_any_name_can_be_a_macro():
    text = "__global__ void f(int* y) { *y = T + size + type + x; }\n"
    source = Source("cuda", text, tuple((name, "1") for name in ("T", "size", "type", "x")))
    assert compile_cuda(source, 75, ["f"]).functions["f"].registers > 0


def test_spills_are_reported():
    text = """__global__ void __launch_bounds__(1024) f(volatile float* y) {
      float held[100];
      for (int i = 0; i < 100; i++) held[i] = y[i];
      for (int i = 0; i < 100; i++) y[99 - i] = held[i];
    }\n""".replace("for (", '_Pragma("unroll") for (')
    assert compile_cuda(Source("cuda", text), 75, ["f"]).functions["f"].spills > 0


def test_an_error_points_at_its_line_in_a_file_and_in_a_cell():
    text = "__global__ void f(float* y) {\n  y[0] = 1;\n  y[1] = total;\n}\n"
    (in_file,), (in_cell,) = findings(text), findings(text, cell="%%cuda conv")
    assert in_file.lines == in_cell.lines == (3,)
    assert "at line 3:" in in_file.message and "y[1] = total;" in in_file.message
    assert "line 4 of the %%cuda conv cell" in in_cell.message


@pytest.mark.parametrize(
    ("text", "kernel", "words"),
    [
        ("__global__ void f(float* y) {\n  y[0] = 1;\n", "f", 'expected a "}"'),
        ("__global__ void convolve() {}\n", "convolv", "Did you mean convolve?"),
        ("template <int N> __global__ void f() {}\n", "f", 'module["f<...>"]'),
        ("template <int N> __global__ void f() { int a[N]; }\n", "f<-1>", "at line 1"),
        ("namespace a { __global__ void f() {} }\n", "f", 'module["space::f"]'),
        ("__global__ void f() { __shared__ int a[17.0]; }\n", "f", "Pass int(...)"),
        ('#include "mine.h"\n__global__ void f() {}\n', "f", "a file of your own"),
        ("__global__ void f() {}\nvoid g() { f<<<1, 1>>>(); }\n", "f", "Python launcher"),
        ("__constant__ int c[20000];\n__global__ void f(int* y) { *y = c[*y]; }\n", "f", "64 KiB"),
        (
            "__global__ void f(int* y) { volatile __shared__ int s[13000]; *y = s[*y]; }\n",
            "f",
            "the limit is 48 KiB",
        ),
    ],
)
def test_common_errors_say_what_to_do(text, kernel, words):
    assert words in findings(text, (kernel,))[0].message


def test_a_define_that_would_silently_win():
    (finding,) = findings("\n#define TILE 16\n__global__ void f() {}\n", defines=(("TILE", "8"),))
    assert finding.lines == (2,) and "#ifndef TILE" in finding.message


def test_an_unsupported_architecture_names_the_fix():
    with pytest.raises(UnavailableError, match="CUDA=12"):
        compile_cuda(Source("cuda", "\n"), 20)


def test_a_damaged_cache_only_costs_time(tmp_path, monkeypatch):
    monkeypatch.setenv("GPULAB_CACHE", str(tmp_path))
    source = Source("cuda", "__global__ void f(int n) {}\n")
    first = compile_cuda(source, 75, ["f"])
    assert compile_cuda(source, 75, ["f"]) == first
    (entry,) = tmp_path.rglob("*.json")
    entry.write_text("{")
    assert compile_cuda(source, 75, ["f"]).functions == first.functions
