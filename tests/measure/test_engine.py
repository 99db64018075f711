"""With no GPU: stored measurements of exactly the same code, or none."""

from dataclasses import replace
from pathlib import Path

import pytest

import gpulab
from gpulab.cells.notebooks import saved_solution
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.store.folder import Store
from gpulab.store.record import Record

pytestmark = pytest.mark.usefixtures("no_gpu")

BOOK = Path(__file__).parents[2] / "book"
CLUSTER = replace(GENERIC, name="Cluster GPU", multiprocessors=77, memory=2**31)
OTHER = replace(GENERIC, name="Other GPU")
EDIT = ("float sum", "float  sum")


@pytest.fixture
def pretend_measured(store_folder):
    """Stores a benchmark with the given times for each layer, as that GPU would have."""

    def save(forward, device, seconds):
        traced = Traced(kinds.benchmark(Subject.of(forward, None, {}), None), device)
        cases = [
            {"label": label, "description": "", "problem": problem.to_json(), "seconds": seconds}
            | {"bytes": 1, "flops": 1, "steps": 1, "error": 0.0, "setting": ""}
            for label, problem, _ in traced.cases
        ]
        about = (traced.key, "benchmark", "", "2026-03-04T00:00:00+00:00", device, cpu.processor())
        return Store(store_folder).save(Record(*about, {}, {}, {"cases": cases}, ()))

    return save


def test_a_lookup_traces_with_the_stored_gpu_and_its_shapes(cuda_convolution, pretend_measured):
    convolve = cuda_convolution()

    def forward(y, x, k):
        convolve(y, x, k, BLOCKS=gpulab.device().multiprocessors)

    pretend_measured(forward, CLUSTER, [1.0, 2.0, 9.0])
    result = gpulab.benchmark(forward)
    assert result.seconds == 4.0 and "for 2,000 images" in repr(result)
    assert "stored measurement of this code: Cluster GPU, 2026-03-04" in repr(result)


@pytest.mark.nvrtc
def test_edited_code_is_compiled_but_shows_no_figure(cuda_convolution, pretend_measured):
    pretend_measured(cuda_convolution(), CLUSTER, [1.0])
    result = gpulab.benchmark(cuda_convolution(EDIT))
    assert result.seconds is None and result.to_frame().empty and not result.passed
    assert "not measured" in repr(result) and "The code compiles" in repr(result)
    assert gpulab.profile(cuda_convolution(EDIT)).to_frame("resources")["registers"].min() > 0


def test_a_damaged_measurement_is_named_on_the_page(cuda_convolution, pretend_measured):
    path = pretend_measured(cuda_convolution(EDIT), CLUSTER, [1.0])
    path.write_text(path.read_text()[:50])
    assert f"{path} is truncated" in repr(gpulab.benchmark(cuda_convolution(EDIT)))


@pytest.mark.parametrize(
    ("device", "seconds", "speed_up", "words"),
    [
        (OTHER, [0.5], 2.0, "at 2.00× the speed"),
        (OTHER, [0.99], 1 / 0.99, "tie"),
        (OTHER, [0.5, 0.8, 1.1], 1.25, "tie"),
        (CLUSTER, [0.5], None, "other GPU"),
    ],
)
def test_comparisons(cuda_convolution, pretend_measured, device, seconds, speed_up, words):
    first, second = cuda_convolution(), cuda_convolution(EDIT)
    pretend_measured(first, OTHER, [1.0])
    pretend_measured(second, device, seconds)
    comparison = gpulab.compare(gpulab.benchmark(first), gpulab.benchmark(second))
    assert comparison._rows()[1]["speed-up"] == pytest.approx(speed_up)
    assert words in repr(comparison) and "<svg" in comparison._repr_html_()


def test_stored_counters_are_numbered_as_the_reader_s_cell_is():
    from_file, from_cell = (
        gpulab.profile(solution, lab="naive").to_frame("lines")
        for solution in ("naive", saved_solution("naive", [BOOK / "02-naive-kernel.ipynb"]))
    )
    if from_file.empty:  # an outdated recording must not fail the tests
        pytest.skip("the naive kernel's counters are not recorded")
    assert (from_cell["line"] == from_file["line"] + 1).all()


def test_a_launcher_that_does_nothing(only_finding):
    assert "launches nothing" in only_finding(gpulab.check(lambda y, x, k: None), "unwritten")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gpulab.benchmark("naive", images=0), "at least 1"),
        (lambda: gpulab.benchmark("naive", images=1.5), "whole number"),
        (lambda: gpulab.run("cpu", images=10_001), "10,000"),
        (lambda: gpulab.run("gpu-copy"), "cannot run the network"),
        (lambda: gpulab.profile("cpu"), "runs on the CPU"),
        (lambda: gpulab.benchmark("torch-gpu"), "whole network"),
        (lambda: gpulab.check("naiv"), "Did you mean naive"),
        (lambda: gpulab.check(None), "is not a solution"),
        (lambda: gpulab.sweep("naive"), "some values to try"),
        (lambda: gpulab.compare("naive"), "results of gpulab.benchmark"),
    ],
)
def test_misuse(call, words):
    with pytest.raises(gpulab.GpulabError, match=words):
        call()
