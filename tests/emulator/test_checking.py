"""The emulator as students meet it: check, run, count and sweep on a machine with no GPU."""

import json
import re

import numpy as np
import pytest

import gpulab
from gpulab import project
from gpulab.catalog.labs import LABS
from gpulab.cells.solution import references
from gpulab.cli import main
from gpulab.errors import UnavailableError
from gpulab.machine.gpu import GENERIC
from gpulab.measure import engine, session

pytestmark = pytest.mark.usefixtures("no_gpu")

STORE = "y[((b * M + m) * H_out + h) * W_out + w] = sum;"
EDIT = ("float sum", "float  sum")


@pytest.mark.parametrize("lab", [lab for lab in references() if LABS[lab].runs_on == "gpu"])
def test_every_reference_passes_on_the_emulator(lab):
    result = gpulab.check(lab)
    assert result.passed and "the emulator found no fault" in repr(result), result


def test_every_shared_case_gives_its_expected_result(shared, capsys):
    cases = sorted((shared / "cases").glob("*.py"))
    for case in cases:
        expected = case.read_text().partition("\n")[0]
        kinds = re.findall(r"reports ([\w-]+)", expected)
        status, report = main(["check", str(case), "--json"]), json.loads(capsys.readouterr().out)
        assert (status, [f["kind"] for f in report["findings"]]) == (len(kinds), kinds), case
        for line in re.findall(r"line (\d+)", expected):
            assert int(line) in report["findings"][0]["lines"], case
    assert cases


def test_a_pass_says_that_no_gpu_has_seen_it(cuda_convolution):
    words = repr(gpulab.check(cuda_convolution(EDIT)))
    assert "cases on the emulator" in words and "not yet run on a GPU" in words


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        ((STORE, STORE.replace("= sum", "+= sum")), "wrong-output", "does not start at zero"),
        ((STORE, STORE + "*(float*)image = 0;"), "input-modified", "writes x[0][0][0][0]"),
        (("float sum = 0.0f", "float sum"), "wrong-output", "read before it is written"),
        (("h + p) * W + w + q", "h + q) * W + w + p"), "wrong-output", "transposed"),
        ((STORE, "if (b != 77) " + STORE), "unwritten", "image 77"),
    ],
)
def test_a_wrong_output_names_a_line(cuda_convolution, only_finding, edit, kind, words):
    result = gpulab.check(cuda_convolution(edit))
    assert words in only_finding(result, kind) and result.findings[0].lines == (19,)


def test_a_gpu_that_could_not_be_used_is_named_beside_the_pass(monkeypatch):
    def refuse(*_):
        raise UnavailableError("Someone else has the GPU.")

    monkeypatch.setattr(session, "gpu_or_reason", lambda: GENERIC)
    monkeypatch.setattr(engine, "_measure", refuse)
    words = repr(gpulab.check("gpu-copy"))
    assert "cases on the emulator" in words and "Someone else has the GPU." in words


def test_an_endless_loop_costs_only_its_limit(cuda_convolution, only_finding, monkeypatch):
    monkeypatch.setenv("GPULAB_PATIENCE", "0.2")
    endless = cuda_convolution(("p < K; p++", "p < K; p += p % 2 == 0"))
    assert "loop at line 16" in only_finding(gpulab.check(endless), "timeout")


def test_half_precision_hides_no_other_fault(cuda_convolution, only_finding):
    header = ("__global__", "#include <cuda_fp16.h>\n__global__")
    rounded = (header, ("sum += image[", "sum += (float)(half)image["))
    assert "precision" in only_finding(gpulab.check(cuda_convolution(*rounded)), "wrong-output")
    assert gpulab.count(cuda_convolution(*rounded)).passed
    stray = cuda_convolution(*rounded, ("c < C;", "c < C + (C == 7);"))
    assert gpulab.check(stray).findings[0].kind == "out-of-bounds"


def test_constant_memory_that_was_never_set_is_suspected(cuda_convolution, only_finding):
    unset = cuda_convolution(
        ("__global__", "__constant__ float w[9]; __global__"), ("* k[", "* ::w[")
    )
    assert "reads w, which holds only zeros" in only_finding(gpulab.check(unset), "wrong-output")


def test_an_index_that_overflows_only_at_full_batch(overflowing, only_finding):
    message = only_finding(gpulab.check(overflowing), "out-of-bounds")
    assert "overflowed an int" in message and "10,000 images" in message


def test_what_needs_a_gpu_neither_passes_nor_fails(cuda_convolution):
    result = gpulab.check(cuda_convolution((STORE, 'asm volatile("membar.gl;");' + STORE)))
    assert not result.passed and not result.findings
    assert "needs a GPU: the emulator does not run inline PTX (`asm`), at line 19" in repr(result)


def test_a_cooperative_launch_needs_a_gpu():
    module = gpulab.cuda("__global__ void f(float* y) {}")
    result = gpulab.check(lambda y, x: module.f(1, 1, (y,), cooperative=True), lab="gpu-copy")
    assert not result.passed and not result.findings and "cooperative launches" in repr(result)


def test_streams_copies_and_scratch_run_in_order(only_finding):
    module = gpulab.cuda("""__global__ void add(float* y, const float* parts, size_t n) {
      const size_t i = (size_t)blockIdx.x * 64 + threadIdx.x;
      if (i < n) y[i] += parts[i];
    }""")

    def forward(y, x, filled=True):
        first, second = gpulab.stream(), gpulab.stream()
        staged, parts = gpulab.empty(x.size, np.float32, "pinned"), gpulab.empty(x.size)
        if filled:
            gpulab.copy(staged, x, stream=first)
        gpulab.copy(parts, staged, stream=first)
        y.fill(0)
        second.wait_event(first.record())
        module.add(-(-x.size // 64), 64, (y, parts, x.size), stream=second)

    result = gpulab.check(forward, lab="library-copy")
    assert result.passed and "streams one after another" in repr(result)
    unfilled = gpulab.check(forward, lab="library-copy", filled=False)
    assert "reads parts[0]" in only_finding(unfilled, "uninitialised")


@pytest.fixture
def environment(monkeypatch):
    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        session.worker.stop()

    yield change
    session.worker.stop()


def test_it_needs_no_nvrtc(cuda_convolution, only_finding, environment, tmp_path):
    (tmp_path / "cupy_backends.py").write_text("raise ImportError('not installed')")
    environment(PYTHONPATH=tmp_path)
    assert gpulab.check("constant", tile=8).passed
    slip = gpulab.check(cuda_convolution(("W - K", "w - K")))
    assert only_finding(slip, "compile") and slip.findings[0].lines == (4,)
    wide = cuda_convolution(("int B,", "float* B,"))
    assert "Parameter B" in only_finding(gpulab.check(wide), "argument")
    greedy = cuda_convolution(("float sum", "__shared__ float tile[13000]; float sum"))
    assert "48 KiB" in only_finding(gpulab.check(greedy), "compile")


def test_a_missing_compiler_is_named(cuda_convolution, environment):
    environment(CXX="no-such-compiler")
    result = gpulab.check(cuda_convolution(EDIT))
    assert not result.passed and not result.findings and "needs a C++ compiler" in repr(result)


def test_run_gives_the_accuracy_and_no_gpu_s_time(cuda_convolution, capsys):
    expected = gpulab.run("numpy", images=7).to_frame()["accuracy"][0]
    table = gpulab.run(cuda_convolution(EDIT), images=7).to_frame()
    assert table["accuracy"][0] == expected and table["layer 1"].isna().all()
    assert main(["run", "shared", "--images", "7"]) == 0
    *times, correctness, label = capsys.readouterr().out.splitlines()
    assert len(times) == 2 and correctness == f"Correctness: {expected:.4f}"
    assert "not a GPU's" in label


def test_a_sweep_checks_every_point_and_times_none(cuda_convolution):
    forward = cuda_convolution(("h >= H_out", "h >= H_out + SLACK"))
    sweep = gpulab.sweep(forward, SLACK=[0, 1])
    table = sweep.to_frame()
    assert table["passed"].tolist() == [True, False] and table["total"].isna().all()
    assert sweep.best == {} and "1 point passed on the emulator" in sweep._repr_html_()


def test_the_course_s_figures_for_the_naive_kernel():
    counts = gpulab.count("naive")
    lines, accesses = counts.to_frame("lines"), counts.to_frame("accesses")
    guard = lines[(lines["case"] == "layer 1") & (lines["line"] == 11)].iloc[0]
    assert guard["splits"] / guard["branches"] == pytest.approx(0.165)
    loads = accesses[(accesses["case"] == "layer 2") & (accesses["operation"] == "load")]
    assert loads["requests"].sum() == 432_000


@pytest.mark.nvrtc
def test_counts_stand_in_for_a_profile(shared, capsys):
    def profile(case):
        status = main(["profile", str(shared / "cases" / f"{case}.py"), "--json"])
        return status, json.loads(capsys.readouterr().out)

    status, report = profile("correct_tiled")
    assert status == 0 and report["counts"]["kernels"] and not report["activities"]
    status, report = profile("missing_second_barrier")
    assert status == 1 and report["findings"][0]["kind"] == "race"


def test_a_wrong_fragment_is_called_one(only_finding):
    text = (project.kernels_folder() / "half.cu").read_text()
    module = gpulab.cuda(text.replace("patches[i] =", "patches[i / 2 + i % 2 * 2] ="))

    def forward(y, x, k):
        grid = (len(x), -(-y[0, 0].size // 16), -(-len(k) // 8))
        module.define(K=k.shape[2]).conv_half(grid, 32, (y, x, k, len(k), *x.shape[1:]))

    result = gpulab.check(forward, lab="half")
    assert "a fragment" in only_finding(result, "wrong-output")
    assert ["mma(" in text.splitlines()[line - 1] for line in result.findings[0].lines] == [True]
