"""Nsight Compute's part, with a mock that plays back what it printed on an H100."""

import csv
import io
import json
import runpy
from pathlib import Path

import pytest

import gpulab
from gpulab.catalog.labs import LABS
from gpulab.display.profile import Profile
from gpulab.errors import UnavailableError, UsageError
from gpulab.machine.gpu import GENERIC
from gpulab.measure import hardware, kinds, session
from gpulab.measure.engine import obtain
from gpulab.measure.subject import Subject
from gpulab.worker.channel import GPU_REFUSED
from gpulab.worker.nvidia_tools.nsight import representatives
from gpulab.worker.nvidia_tools.programs import NSIGHT
from gpulab.worker.nvidia_tools.summary import OF_PEAK, by_line, whole_launch

RECORDED = Path(__file__).with_name("recorded")
RAW = (RECORDED / "unroll-raw.csv").read_text()
SOURCES = [(RECORDED / f"{name}-source.csv").read_text() for name in ("unroll_image", "multiply")]
GOOD_RUN = {"report": "the report", "reply": {"result": {}, "findings": []}}


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def counters(name="naive", images=None):
    return obtain(hardware.counters(Subject.of(name, None, {}), images), lambda _: None)


def test_loads_count_as_l1_and_not_as_compute():
    multiply = list(csv.DictReader(RAW.splitlines()))[-1]
    assert multiply[f"sm__throughput{OF_PEAK}"] == multiply[f"sm__inst_executed_pipe_lsu{OF_PEAK}"]
    figures = whole_launch(multiply)
    assert max(figures["pipes"].values()) == figures["pipes"]["issue"] == 0.0646
    assert figures["memories"] == {"l1": 0.1315, "constant": 0.0119, "l2": 0.0638, "dram": 0.0215}
    assert (figures["seconds"], figures["occupancy"]) == (14.496e-6, 0.1249)
    with pytest.raises(UnavailableError, match="no value for sm__issue_active"):
        whole_launch(multiply | {f"sm__issue_active{OF_PEAK}": "n/a"})


def test_instructions_are_summed_by_line_and_the_rest_only_in_the_total():
    rows = list(csv.DictReader(SOURCES[1].splitlines()[1:]))
    lines = {"LDG": 1, "STG": 2, "LDS": 3}

    def line_at(offset):
        return next((n for code, n in lines.items() if code in rows[offset // 16]["Source"]), None)

    found = by_line(rows, line_at)
    assert found["samples"] == sum(found["stalls"].values()) == 1238
    assert found["arithmetic"] == 848 * 19 * 16  # warps, pairs of tiles, multiply-adds for each
    loads, stores, shared = found["lines"]
    # The whole launch's own counters, from another run, gave these sectors and passes.
    assert (loads["sectors"], stores["sectors"], shared["passes"]) == (150_632, 3_636, 386_688)
    assert stores["requests"] == 636
    # They also gave 27,984 load requests: some warps have every lane switched off.
    assert loads["requests"] == loads["doubtful_requests"] > 27_984


def test_one_launch_stands_for_all_of_its_kernel():
    layer = LABS["naive"].timed(50, 0)["layer 1"]
    assert representatives(Subject.of("unroll", None, {}).plan(layer, GENERIC)) == {0: 50, 1: 50}
    module = gpulab.cuda("__global__ void work() {}")

    def forward(y, x, k):
        for blocks in (3, 8, 8, 9):
            module.work(blocks, 32, ())

    assert representatives(Subject.of(forward, "naive", {}).plan(layer, GENERIC)) == {1: 4}


def test_the_batch_is_reduced_and_misuse_is_refused():
    naive = Subject.of("naive", None, {})
    details = [hardware.counters(naive, images).detail for images in (None, 7, 5_000)]
    assert details == ["1,000 images", "7 images", "1,000 images"]
    with pytest.raises(UsageError, match="whole number"):
        hardware.counters(naive, 0)
    for name in ("cpu", "cudnn"):
        with pytest.raises(UsageError, match="has none"):
            hardware.counters(Subject.of(name, None, {}), None)


@pytest.mark.nvrtc
def test_counters_are_stored_small_with_the_report_beside_them(mock_tool, monkeypatch, tmp_path):
    calls = mock_tool("GPULAB_NCU", run=GOOD_RUN, raw=RAW, source=SOURCES)
    outcome = counters("unroll", 20)
    assert outcome.passed, outcome.reason
    ((words, request),) = calls()
    assert request["profiled"] == [[0, 1], [0, 1]]
    assert words[words.index("--clock-control") + 1] == "none"
    assert outcome.file.with_suffix(".ncu-rep").read_text() == "the report"
    assert "attached" not in json.loads(outcome.file.read_text())["result"]

    monkeypatch.setattr(session, "gpu_or_reason", lambda: "There is no GPU here.")
    stored = counters("unroll", 20)
    trace = obtain(kinds.profile(stored.request.subject, None, False), lambda _: None)
    profile = Profile(trace, stored)
    assert stored.origin == "stored" and "one launch of each kernel, in a run of 20 images" in repr(
        profile
    )
    lines = profile.to_frame("lines").groupby("kernel")["line"]
    assert lines.max()["unroll_image"] < 20 < lines.min()["multiply"]
    assert "≥3.7" in repr(profile) and "it gave only 12 samples" in repr(profile)
    assert profile._save(tmp_path)[0].read_text() == "the report"
    outcome.file.with_suffix(".ncu-rep").unlink()
    assert "There is no .ncu-rep" in repr(profile)


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("printed", "words"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission", "NVreg_Restrict"),
        ("==ERROR== Failed to initialize the profiler: LibraryNotLoaded.", "profiling library"),
        ("==ERROR== Something new.", "(Something new)"),
        ("==WARNING== No kernels were profiled.", "No kernels were profiled"),
    ],
)
def test_a_refusal_is_one_line_and_is_not_stored(mock_tool, store_folder, printed, words):
    mock_tool("GPULAB_NCU", run={"printed": printed, "reply": GOOD_RUN["reply"]})
    outcome = counters()
    assert outcome.origin == "unmeasured" and words in outcome.reason
    assert "\n" not in outcome.reason and not store_folder.exists()


@pytest.mark.nvrtc
def test_a_report_of_other_launches_is_not_used(mock_tool):
    mock_tool("GPULAB_NCU", run=GOOD_RUN, raw=RAW, source=SOURCES)
    assert "4 launches of 2" in counters().reason


@pytest.mark.nvrtc
def test_a_gpu_that_is_taken_is_asked_for_again(mock_tool):
    calls = mock_tool("GPULAB_NCU", run={"reply": {"unavailable": GPU_REFUSED}})
    assert counters().reason == GPU_REFUSED and len(calls()) == 2


def test_finding_the_program(mock_tool, monkeypatch, tmp_path):
    mock_tool("GPULAB_NCU")
    assert NSIGHT.find().version == "2025.3.1"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ncu").symlink_to(tmp_path / "tool")
    (tmp_path / "bin/ncu.json").symlink_to(tmp_path / "tool.json")
    monkeypatch.setattr("gpulab.worker.nvidia_tools.programs.INSTALL_FOLDERS", ())
    for name in ("GPULAB_NCU", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="was not found.*GPULAB_NCU"):
        NSIGHT.find()
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert NSIGHT.find().path == str(tmp_path / "bin/ncu")

    mock_tool("GPULAB_NCU", version="17.1.3")  # npm's ncu
    with pytest.raises(UnavailableError, match="does not run as Nsight Compute"):
        NSIGHT.find()
    monkeypatch.setenv("GPULAB_NCU", "off")
    with pytest.raises(UnavailableError, match="GPULAB_NCU is off"):
        NSIGHT.find()


@pytest.mark.nvrtc
def test_the_proof_records_every_launch_in_one_process(mock_tool, tmp_path):
    proof = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "prove_counts.py"))
    metrics, launches = proof["METRICS"], len(proof["experiments"]()) + 2  # unroll has two kernels
    raw = as_csv(["ID", *metrics.values()], *([n] * (1 + len(metrics)) for n in range(launches)))
    calls = mock_tool("GPULAB_NCU", run=GOOD_RUN, raw=raw)
    proof["record"](tmp_path / "ncu.json")
    recording = proof["load"](tmp_path / "ncu.json")
    kernels = [k for e in recording["experiments"].values() for k in e["kernels"].values()]
    assert [kernel["global load sectors"] for kernel in kernels] == list(range(launches))
    assert len(calls()) == 1 and recording["ncu"] == "2025.3.1"
    assert proof["compared"]("stride 8", recording)["strided"]["global load sectors"][0] == 2**14
