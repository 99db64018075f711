"""The dense network on a GPU: the kernel, cuBLAS, and their rows in the ranking."""

from dataclasses import replace

import numpy as np
import psutil
import pytest

import gpulab
from gpulab import lesson, project
from gpulab.catalog.dense import CHECKSUM, INPUTS, WHOLE, Dense
from gpulab.catalog.labs import GIB, LABS
from gpulab.display.benchmark import Benchmark
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds, session
from gpulab.measure.outcome import Outcome
from gpulab.measure.subject import Subject
from gpulab.store.record import Record, now
from gpulab.worker.backend import CpuBackend
from gpulab.worker.workspace import Workspace

OTHER_GPU = replace(GENERIC, name="another GPU")


@pytest.fixture
def edited(tmp_path):
    def make(old, new):
        for name in ("dense_cuda.cu", "dense_cuda.py"):
            text = (project.kernels_folder() / name).read_text()
            assert old in text or name.endswith(".py")
            (tmp_path / name).write_text(text.replace(old, new))
        return tmp_path / "dense_cuda.py"

    return make


@pytest.mark.parametrize("slices", [None, 1])
def test_the_kernel_gives_the_course_s_outputs_on_the_emulator(no_gpu, monkeypatch, slices):
    lab = replace(LABS["dense-cuda"], shapes=(Dense(INPUTS, 50, 50, patterned=True),))
    monkeypatch.setitem(LABS, lab.name, lab)
    result = gpulab.check(lab.name, slices=slices)
    assert result.passed and "slice of the network" in repr(result), result


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sum > 0.0 ? sum : 0.0", "sum", "ReLU"),
        (
            "double sum = 0.0;\n  for (size_t slice",
            "float sum = 0;\n  for (size_t slice",
            "precision",
        ),
    ],
)
def test_a_usual_mistake_is_named(no_gpu, edited, only_finding, old, new, words):
    assert words in only_finding(gpulab.check(edited(old, new)), "wrong-output")


def timed(name, seconds, device=None, origin="measured"):
    """A benchmark with this time. A sum reads as many bytes as the network."""
    case = {"label": "", "description": "", "problem": WHOLE.to_json(), "seconds": [seconds]}
    case |= {"bytes": WHOLE.bytes, "flops": WHOLE.flops, "steps": 1, "error": 0, "setting": ""}
    case |= {"checksum": CHECKSUM, "busy_cores": None if device else 2}
    record = Record(
        key="",
        kind="benchmark",
        title=name,
        date=now(),
        device=device,
        processor=cpu.processor(),
        software={},
        request={},
        result={"cases": [case]},
        findings=(),
    )
    request = kinds.benchmark(Subject.of(name, None, {}), None)
    return Benchmark(Outcome.of(request, origin, record, None))


def ranking(origin="measured", sum_on=GENERIC):
    return lesson.dense_ranking(
        timed("dense-threads", 100e-3),
        timed("dense-cuda", 1e-3, GENERIC, origin),
        timed("cublas", 1.25e-3, GENERIC, origin),
        one_core=timed("sum-vectors", 200e-3),
        all_cores=timed("sum-threads", 50e-3),
        gpu=timed("gpu-read", 0.5e-3, sum_on, origin),
    )


def test_each_version_is_set_against_its_own_processor_s_bandwidth():
    result = ranking()
    table, words = result.to_frame(), repr(result)
    assert table["version"].tolist()[1:] == ["CUDA kernel", "cuBLAS"]
    np.testing.assert_allclose(table["speed-up"], [1, 100, 80])
    np.testing.assert_allclose(table["share of all cores' sum"], [0.5, np.nan, np.nan])
    np.testing.assert_allclose(table["share of the GPU's sum"], [np.nan, 0.5, 0.4])
    assert "Fastest on the GPU: CUDA kernel. Next is cuBLAS, which takes 1.25 times" in words
    assert "two computers" not in words and f"GB/s on {GENERIC.name}" in result._repr_html_()


def test_no_share_is_taken_of_another_gpu_s_bandwidth():
    assert "share of the GPU's sum" not in ranking(sum_on=OTHER_GPU).to_frame()


def test_a_speed_up_from_a_recording_says_that_it_compares_two_computers():
    assert "compares two computers for CUDA kernel and cuBLAS" in repr(ranking("shipped"))


@pytest.fixture(params=["host", pytest.param("device", marks=pytest.mark.gpu)])
def allocate(request):
    if request.param == "host":
        return CpuBackend().allocate
    from gpulab.worker.gpu.backend import GpuBackend

    return GpuBackend(session.gpu()).allocate


def test_a_pattern_is_written_whole_although_in_pieces(allocate):
    problem = Dense(2_503, 1_009, 7, patterned=True)
    with Workspace(problem.buffers(), allocate, problem=problem) as workspace:
        workspace.new_inputs()
        written = problem.operands(workspace.read)
    assert all(map(np.array_equal, written, problem.operands(problem.fixed_input)))


def test_random_doubles_fill_their_array_and_need_every_bit(allocate):
    problem = Dense(301, 333, 7)
    with Workspace(problem.buffers(), allocate) as workspace:
        workspace.poison()
        guard = workspace.guards[2][1].checksum()
        workspace.new_inputs()
        assert workspace.guards[2][1].checksum() == guard
        values = workspace.read("w1", range(301)).ravel()
    assert -1 <= values.min() < -0.999 and 0.999 < values.max() < 1 and abs(values.mean()) < 0.02
    assert len(set(values)) == values.size and (values != values.astype("float32")).mean() > 0.99


@pytest.mark.gpu
def test_the_kernel_and_cublas_give_the_checksum_in_little_host_memory():
    for result in map(gpulab.benchmark, ("dense-cuda", "cublas")):
        assert result.to_frame()["checksum"][0] == pytest.approx(CHECKSUM, rel=1e-12), result
    assert psutil.Process(session.worker._process.pid).memory_info().rss < 4 * GIB


@pytest.mark.gpu
def test_cublas_passes_on_random_networks():
    result = gpulab.check("cublas")
    assert result.passed, result
