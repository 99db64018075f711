"""What students write runs, watched and plain. What cannot run is refused by name."""

import numpy as np
import pytest

from gpulab.emulator import building
from gpulab.emulator.support import NeedsGpuError
from gpulab.errors import SolutionError
from gpulab.plan.model import Source

# Each leaves 3 * t in out[t].
PROGRAMS = {
    "declarations": r"""
#include <cuda_runtime.h>
#include <cstdio>
#define T 32
#define DECLARE(name) __shared__ float name[T]
namespace space { __constant__ float ones[] = {1, 1}; extern __shared__ int dynamic[]; }
__device__ __constant__ const int FACTOR = 3;
constexpr int TABLE[2] = {0, 1};
__device__ int counter = 1;
__shared__ float outer[T];
struct Pair { float first = 0, second[2]; __device__ float sum() const {
  return first + second[1];
} };
template <class V, int N> struct Box { V at[N]; };
__global__ void f(float* out) {
  const int t = threadIdx.x;
  DECLARE(a);
  static __shared__ __align__(16) float b[T], c[2][T], *pointer;
  alignas(16) __shared__ Box<float, T> box;
  __shared__ union { float real[T]; int whole[T]; } both;
  volatile __shared__ unsigned int flag;
  extern __shared__ __align__(2 * sizeof(float)) unsigned char bytes[];
  float local[FACTOR] = {1, 2}, other[2][2]{{0, 0}, {0, 1}}, *alias = local, plain = 1;
  const int steps[] = {0, 1};
  Pair pairs[2] = {};
  static_assert(sizeof(c) == 8 * T && sizeof(steps) == 8, "");
  if (t == 0) pointer = b, flag = 1;
  a[t] = b[t] = c[1][t] = box.at[t] = both.real[t] = outer[t] = space::dynamic[t] = t;
  __syncthreads();
  pairs[1].second[1] = a[t] + pointer[t] + c[1][t] + box.at[t] + both.real[t] + outer[t];
  const float one = alias[0] * other[1][1] * plain * steps[TABLE[t % 2] | 1] * flag * counter;
  out[t] = (pairs[1].sum() - FACTOR * ((int*)bytes)[t]) * one * space::ones[1];
}""",
    "templates, lambdas and jumps": r"""
template <int N, class V> __device__ __forceinline__ V through_shared(V value) {
  __shared__ V cell[N];
  cell[threadIdx.x] = value;
  __syncthreads();
  return cell[threadIdx.x];
}
template <> __device__ char through_shared<1, char>(char value) { return value; }
__device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
struct Counter {
  int n;
  __device__ Counter(int start) : n{start} {}
 public:
  __device__ int operator()(int i) { float kept[1] = {(float)i}; return n + kept[0]; }
};
__host__ __device__ inline int twice(int v) { return 2 * v; }
extern "C" __global__ void __launch_bounds__(32) f(float* __restrict__ out) {
  int t = threadIdx.x;
  __shared__ float s[32];
  auto put = [](int i, float v) { s[i] = v; };
  auto get = [=](int i) -> float { return s[i]; };
  put(t, through_shared<32>(1.0f * t) + through_shared<64>(t) - through_shared<1>((char)t));
  constexpr int UNROLL = 2;
#pragma unroll UNROLL
  for (int i = 0; i < 2; i++) do { if (i) break; } while (false);
  float2 sum = make_float2(get(t), 0) + make_float2(twice(t), 0);
  out[t] = sum.x + Counter(0)(0);
}""",
    "recursion, and a jump past an array": r"""
__device__ int triple(int n) { return n ? 3 + triple(n - 1) : 0; }
__global__ void f(float* out) {
  switch (threadIdx.x / 64) {
    case 1: ; float skipped[2];
    default: out[threadIdx.x] = triple(threadIdx.x);
  }
}""",
}


@pytest.mark.parametrize("mode", ["checking", "counting", "plain"])
@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_it_runs(emulate, source, mode):
    out = np.zeros(32, np.float32)
    assert emulate(source, 1, 32, out, shared_mem=128, mode=mode).findings == []
    assert out.tolist() == list(range(0, 96, 3))


def test_a_template_kernel_with_a_structure_and_three_axes(emulate):
    source = """struct Size { int across, down; };
    template <int N> __global__ void f(int* out, Size size, double gain, char add) {
      dim3 all(gridDim.x * blockDim.x, gridDim.y * blockDim.y);
      out[((blockIdx.z * blockDim.z + threadIdx.z) * all.y + blockIdx.y * blockDim.y + threadIdx.y)
          * all.x + blockIdx.x * blockDim.x + threadIdx.x] += N * size.down * gain + add;
    }"""
    out = np.zeros(2 * 3 * 2 * 5 * 2 * 7, np.int32)
    size = np.array([(1, 2)], [("across", "i4"), ("down", "i4")])[0]
    assert not emulate(source, (2, 3, 2), (5, 2, 7), out, size, 0.5, -1, kernel="f<8>").findings
    assert set(out) == {7}


def test_printing_is_capped(emulate):
    source = '__global__ void f() { printf("thread %d of %.1f\\n", threadIdx.x, 2.5f); }'
    printed = emulate(source, 1_000, 64).printed
    assert printed.startswith("thread 0 of 2.5\nthread 1 of") and len(printed) < 5_000


def test_a_variable_that_is_never_set_is_not_zero(emulate):
    out = np.zeros(1, np.float32)
    emulate("__global__ void f(float* out) { float sum; sum += 1; *out = sum; }", 1, 1, out)
    assert not abs(out[0]) < 1e30


def build(before, body):
    text = f"{before}\n__global__ void f(float* a) {{\n{body}\n}}\n"
    return building.build(Source("cuda", text), ["f"], [], 90, watched=True)


@pytest.mark.parametrize(
    ("before", "body", "words"),
    [
        ("", 'asm volatile("membar.gl;");', "inline PTX (`asm`), at line 3"),
        ("#include <mma.h>", "using namespace nvcuda::wmma;", "tensor cores"),
        ("#include <cooperative_groups.h>", "cooperative_groups::this_grid();", "cooperative"),
        ("#include <cub/cub.cuh>", "", "the library <cub/cub.cuh>, at line 1"),
        ("", "__threadfence();", "`__threadfence`"),
        ("", "*a = clock64();", "`clock64`"),
        ("", "*a = __fadd_rz(1, 2);", "`__fadd_rz`"),
        ("", "*a = __vadd4(1, 2);", "`__vadd4`"),
    ],
)
def test_what_needs_a_gpu_is_named(each_compiler, before, body, words):
    with pytest.raises(NeedsGpuError, match="needs a GPU") as refusal:
        build(before, body)
    assert words in str(refusal.value)


def test_a_comment_or_a_dead_branch_needs_no_gpu(each_compiler):
    body = '// asm\n#if __CUDA_ARCH__ < 700\nasm("");\n#endif\nprintf("wmma");'
    assert build("#include <mma.h>", body).kernels == ["f"]


def test_waiting_for_another_thread_needs_a_gpu(emulate):
    source = """__global__ void f(int* flag) {
      if (blockIdx.x) atomicExch(flag, 1);
      while (atomicAdd(flag, 0) == 0) {}
    }"""
    with pytest.raises(NeedsGpuError, match="waits for another thread, at line 3"):
        emulate(source, 2, 1, np.zeros(1, np.int32), block_limit=0.2)


@pytest.mark.parametrize(
    "body", ["__syncthread();", "a[0] = b;", "__shared__ float s[4];\nint s;", "#include <vector>"]
)
def test_a_slip_is_a_compile_finding_even_with_no_nvrtc(each_compiler, body):
    with pytest.raises(SolutionError) as refusal:
        build("", body)
    finding = refusal.value.findings[0]
    assert (finding.kind, finding.lines) == ("compile", (3 + body.count("\n"),))


def test_an_unknown_kernel_is_named(each_compiler):
    with pytest.raises(SolutionError, match="Did you mean conv"):
        building.build(Source("cuda", "__global__ void conv() {}\n"), ["convv"], [], 90, True)
