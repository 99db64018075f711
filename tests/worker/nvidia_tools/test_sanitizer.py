"""compute-sanitizer's part, with a mock that plays back its logs from an H100.

The logs that are built here are of what that run did not show.
"""

import time
from pathlib import Path

import pytest

import gpulab
from gpulab.measure import hardware
from gpulab.measure.engine import obtain
from gpulab.measure.subject import Subject
from gpulab.worker.nvidia_tools.sanitizer import EXAMPLES_LIMIT

pytestmark = pytest.mark.nvrtc

Y, X, K = 0x1000000, 0x2000000, 0x3000000
REPLY = {"result": {"addresses": [[Y, X, K]]}, "findings": []}
CRASHED = REPLY | {"findings": [{"kind": "crash", "message": "It stopped.", "lines": []}]}
SCRATCH = """__device__ float get(const float* p, int i) {
  return __ldg(p + i);
}
__global__ void copy(float* y, const float* x, float* work, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] + get(work, i);
}
__global__ void again(float* y, const float* x, float* work, int n) {
  __shared__ float tile[64];
  tile[threadIdx.x + 4 * n] = x[0];
  __syncthreads();
  y[0] = tile[0];
}"""
BARRIER = """__global__ void copy(float* y, const float* x, float* work, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < 32) {
    __syncthreads();
    if (i < n) y[i] = x[i];
  } else {
    if (i < n) y[i] = x[i];
    __syncthreads();
  }
}
__global__ void again(float* y, const float* x, float* work, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x >= 32) return;
  __syncthreads();
  if (i < n) y[i] = x[i];
}"""
BY = "    by thread (3,1,0) in block (0,0,0)"


def log(*lines, summary="ERROR SUMMARY: 2 errors"):
    return "".join(f"========= {line}\n" for line in ("COMPUTE-SANITIZER", *lines, summary))


CLEAN = {"log": log(summary="ERROR SUMMARY: 0 errors"), "reply": REPLY}


@pytest.fixture
def sanitized(mock_tool):
    def run(name="shared", lab=None, **tools):
        run.calls = mock_tool("GPULAB_SANITIZER", **{"run": CLEAN} | tools)
        return obtain(hardware.sanitizer(Subject.of(name, lab, {})), lambda _: None)

    return run


def recorded(name, addresses=(Y, X, K)):
    text = (Path(__file__).with_name("recorded") / f"{name}.txt").read_text()
    return {"log": text, "reply": REPLY | {"result": {"addresses": [addresses]}}}


def copying(source):
    module = gpulab.cuda(source)

    def forward(y, x):
        work = gpulab.empty(y.size)
        for kernel in (module.copy, module.again):
            kernel(-(-y.size // 64), 64, (y, x, work, y.size))

    return forward


def stray(headline, address, verdict="", at="conv+0x1a0 in source:26"):
    return headline, f"    at {at}", BY, f"    Address {address:#x}{verdict}", ""


def test_a_pass_takes_all_four_tools(sanitized):
    assert sanitized().passed
    tools = {words[words.index("--tool") + 1] for words, _ in sanitized.calls()}
    assert tools == {"memcheck", "racecheck", "synccheck", "initcheck"}


def test_a_stray_read_is_told_once_and_as_the_emulator_tells_it(sanitized, shared):
    case = shared / "cases" / "halo_read_past_the_end.py"
    reads = recorded("halo-memcheck", [0x7F14D4800000, 0x7F14D4840200, 0x7F14D4880400])
    echo = stray("Uninitialized __global__ memory", 0x10, at="convolve+0x500 in source:13")
    (finding,) = sanitized(case, memcheck=reads, initcheck={"log": log(*echo)}).findings
    (emulated,) = gpulab.check(case).findings
    assert (finding.kind, finding.lines) == ("out-of-bounds", (13,))
    assert "reads x[64] in thread (8,7) of block " in finding.message
    assert "but x has 64 elements (1 × 1 × 8 × 8)" in finding.message
    assert finding.message.splitlines()[1:] == emulated.message.splitlines()[1:]


def test_shared_memory_and_unwritten_scratch_go_by_their_names(sanitized):
    unwritten = recorded("scratch-initcheck", [0x7F68B0800000, 0x7F68B0800200, 0x7F68B0800400])
    write, read = sanitized(
        copying(SCRATCH), "gpu-copy", memcheck=recorded("scratch-memcheck"), initcheck=unwritten
    ).findings
    assert "line 10 writes tile[64] in thread 60 of block 0" in write.message
    assert write.message.endswith("(In again.)")
    assert read.message.startswith("Uninitialised: line 2 reads work[0] in thread 0 of block 0")
    assert read.message.endswith("(In copy, for 1 float.)")


def test_a_divergent_barrier(sanitized):
    logged = recorded("barrier-synccheck")
    (finding,) = sanitized(copying(BARRIER), "gpu-copy", synccheck=logged).findings
    assert (finding.kind, finding.lines) == ("barrier", (4,))
    assert "    4 | __syncthreads();" in finding.message


def test_the_search_for_a_race_s_threads_ends_once_it_has_them(sanitized, shared):
    case, start = shared / "cases" / "missing_second_barrier.py", time.monotonic()
    endless = recorded("race-hazards") | {"sleep": 600}
    (finding,) = sanitized(case, racecheck=recorded("race-racecheck"), hazard=endless).findings
    assert time.monotonic() - start < EXAMPLES_LIMIT
    assert finding.message.startswith(
        "Race on tile[38]: line 13 writes it in thread (0,2) while line 18 reads it in thread (0,1)"
    )
    assert "Is a __syncthreads() missing after line 18?" in finding.message


def test_a_line_of_a_header_gives_way_to_the_line_that_calls_it(sanitized):
    entry = (
        "Barrier error detected. Divergent thread(s) in block.",
        "    at sync+0x30 in cooperative_groups.h:12",
        BY,
        "        Device Frame: conv+0xe40 in /a folder/source:30",
    )
    (finding,) = sanitized(synccheck={"log": log(*entry)}).findings
    assert (finding.kind, finding.lines) == ("barrier", (30,))


def test_reading_the_output_before_writing_it(sanitized):
    entry = stray("Uninitialized __global__ memory read of size 4 bytes", Y + 8)
    (finding,) = sanitized(initcheck={"log": log(*entry)}).findings
    assert finding.kind == "wrong-output" and "reads y[0][0][0][2]" in finding.message


def test_a_race_is_told_once_for_each_pair_of_lines_with_its_threads(sanitized):
    races = (
        "Error: Race reported between Read access at conv+0x900 in source:33",
        "    and Write access at conv+0x200 in source:26 [508 hazards]",
        "    and Write access at conv+0x240 in source:26 [16 hazards]",
        "    and Write access at conv+0x300 in source:29 [4 hazards]",
    )
    example = (
        "Error: Potential WAR hazard detected at __shared__ 0x444 in block (1,0,0) :",
        "    Read Thread (13,2,0) at conv+0x900 in source:33",
        "    Write Thread (1,3,0) at conv+0x200 in source:26",
    )
    summary = "RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)"
    first, second = sanitized(
        racecheck={"log": log(*races, summary=summary)}, hazard={"log": log(*example)}
    ).findings
    assert (first.kind, first.lines, second.lines) == ("race", (26, 33), (29, 33))
    assert first.message.startswith(
        "Race on shared[17]: line 26 writes it in thread (1,3) while line 33 reads it in "
        "thread (13,2)"
    )
    assert "line 29 writes it in one thread while line 33 reads it in another" in second.message


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ({"log": log("Error: Device not supported."), "reply": CRASHED}, "Device not supported"),
        ({"log": log("Internal Sanitizer Error: No memory", summary="ERROR SUMMARY: 0 errors")},
         "No memory"),
        ({"log": log("A kind of fault that is new")}, "A kind of fault that is new"),
        ({"log": "", "printed": "It never attached"}, "It never attached"),
        ({"reply": None}, "did not check"),
        ({"status": 9}, "did not check"),
    ],
)  # fmt: skip
def test_a_tool_that_failed_is_neither_a_pass_nor_a_finding(sanitized, failure, words):
    outcome = sanitized(synccheck=failure)
    assert outcome.origin == "unmeasured" and "synccheck" in outcome.reason
    assert words in outcome.reason and "\n" not in outcome.reason


def test_a_crash_that_no_tool_explains_is_still_a_finding(sanitized):
    assert [finding.kind for finding in sanitized(memcheck={"reply": CRASHED}).findings] == [
        "crash"
    ]


def test_a_missing_program_is_named(claimed_gpu, monkeypatch, tmp_path):
    monkeypatch.setenv("GPULAB_SANITIZER", str(tmp_path / "absent"))
    outcome = obtain(hardware.sanitizer(Subject.of("naive", None, {})), lambda _: None)
    assert not outcome.passed and "Give the path of compute-sanitizer" in outcome.reason
