import psutil
import pytest

from gpulab.measure import kinds
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.plan.model import Source
from gpulab.toolchain import nvrtc
from gpulab.worker.nvidia_tools.line_table import LineTable
from gpulab.worker.nvidia_tools.wrapping import Replay

SOURCE = """#include <cuda_fp16.h>
__device__ float twice(const float* x, int i) {
  return x[i] * 2;
}
__global__ void first(float* y, const float* x) {
  float v = twice(x, threadIdx.x);
  v = __half2float(__float2half(v));
  v += sqrt((int)v);
  y[threadIdx.x] = v;
}
__global__ void second(float* y) { y[0] = 1; }
"""


def request_for(solution):
    return Traced(kinds.check(Subject.of(solution, "cpu", {})), None).message("replay")


def test_a_replay_keeps_every_array_at_an_address_of_its_own(tmp_path):
    request = request_for("cpu")
    with Replay(["env"], request, tmp_path) as replay:
        replay.wait(60)
    addresses = [address for case in replay.reply["result"]["addresses"] for address in case]
    assert replay.finished and len(set(addresses)) == 3 * len(request["cases"])


def test_an_endless_replay_is_stopped_with_its_tool(c_convolution, tmp_path):
    endless = c_convolution(("// BEGIN SOLUTION", "for (volatile int i = 0; !i;) {}"))
    with Replay(["sh", "-c", '"$@"; true', "sh"], request_for(endless), tmp_path) as replay:
        replay.wait(1)
    left = [p for p in psutil.process_iter(["cmdline"]) if str(tmp_path) in str(p.info["cmdline"])]
    assert replay.overran and not replay.finished and not psutil.wait_procs(left, 5)[1]


@pytest.mark.nvrtc
@pytest.mark.parametrize("arch", [75, 90])
def test_inlined_headers_and_the_prelude_count_as_the_line_that_calls_them(arch):
    module = nvrtc.compile_cuda(Source("cuda", SOURCE), arch, ["first", "second"])
    table = LineTable(module.binary)

    def lines(name):
        return {table.line(module.functions[name].symbol, 16 * n) for n in range(1000)} - {None}

    assert {3, 7, 8, 9} <= lines("first") <= set(range(3, 11))
    assert lines("second") == {11}
    assert table.line("absent", 0) is None
