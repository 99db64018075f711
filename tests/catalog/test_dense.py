"""The dense labs: their references, their messages, the library, and the chapter's ranking."""

from dataclasses import replace

import numpy as np
import pytest

import gpulab
from gpulab import lesson, project
from gpulab.catalog import dense
from gpulab.catalog.dense import CHECKSUM, WHOLE, Dense
from gpulab.catalog.labs import GIB, LABS
from gpulab.errors import UnavailableError
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure.subject import Subject
from gpulab.toolchain import blas
from gpulab.worker.jobs import evaluate

SLICE = Dense(dense.INPUTS, 50, 50, patterned=True)


def total_of(problem):
    return problem.expected(None, range(problem.outputs)).sum()


def test_the_whole_number_reference_gives_the_course_s_checksum_as_does_every_slice():
    assert WHOLE.buffers()[2].nbytes == 1_605_632_000 and WHOLE.flops == 409_408_000
    assert total_of(WHOLE) == pytest.approx(CHECKSUM, rel=1e-15)
    slices = [dense.whole_network(0, GIB * n // 8)["network"] for n in (0, 2, 4, 8, 16, 32)]
    assert [problem.hidden for problem in slices] == [50, 200, 500, 1_000, 2_000, 4_000]
    for problem in [*slices, *LABS["dense-python"].timed(0, GIB).values()]:
        assert total_of(problem) * problem.copies == pytest.approx(CHECKSUM, rel=1e-15)


def test_the_pattern_is_the_course_s_and_the_reference_is_its_product():
    problem = Dense(173, 61, 57, patterned=True)
    x, w1, w2 = problem.operands(problem.fixed_input)
    i, j = np.indices(w1.shape)
    assert np.array_equal(w1, 0.5 + ((i + j) % 50 - 30) / 50) and np.array_equal(x, w1[:, 0])
    assert np.array_equal(problem.fixed_input("w1", range(70, 75)), w1[70:75])
    product = np.maximum(np.maximum(x @ w1, 0) @ w2, 0)
    np.testing.assert_allclose(problem.expected(None, range(57)), product, rtol=1e-13)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("y[j] > 0.0 ? y[j] : 0.0", "y[j]", "ReLU"),
        ("w[i * outputs + j]", "w[j * inputs + i]", "read as outputs × inputs"),
        ("for (size_t j = 0; j < outputs; j++) y[j] = 0.0;", "", "never set to zero"),
        ("y[j] += x[i]", "y[j] += (float)x[i]", "precision"),
    ],
)
def test_a_usual_mistake_is_named(only_finding, old, new, words):
    text = (project.kernels_folder() / "dense_rows.c").read_text()
    assert old in text
    module = gpulab.c(text.replace(old, new))

    def forward(y, x, w1, w2):
        hidden = gpulab.empty(w1.shape[1], "float64")
        module.layer(hidden, x, w1, *w1.shape)
        module.layer(y, hidden, w2, *w2.shape)

    assert words in only_finding(gpulab.check(forward, lab="dense-rows"), "wrong-output")


@pytest.fixture
def no_mkl(monkeypatch):
    monkeypatch.setattr(blas, "mkl_files", list)
    monkeypatch.setattr(blas, "find", blas.find.__wrapped__)


def evaluate_blas_here():
    plan, result = Subject.of("dense-blas", None, {}).plan(SLICE, GENERIC), {}
    assert "mkl" not in plan.dumps() and str(project.kernels_folder()) not in plan.dumps()
    case = {"label": "slice", "problem": SLICE.to_json(), "timed": True, "plan": plan.dumps()}
    request = {"device": None, "cases": [case], "scratch_budget": None, "repeats": (1, 1)}
    evaluate.run(request, result)
    return result


def test_without_mkl_another_blas_is_used_and_named(no_mkl):
    result = evaluate_blas_here()
    assert "MKL" not in result["library"]
    assert result["cases"][0]["checksum"] * SLICE.copies == pytest.approx(CHECKSUM, rel=1e-12)


def test_with_no_blas_at_all_the_work_is_unavailable(no_mkl, monkeypatch):
    for place in ("_numpy_openblas", "_system"):
        monkeypatch.setattr(blas, place, lambda: None)
    with pytest.raises(UnavailableError, match="no BLAS for C to call"):
        evaluate_blas_here()


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(cpu, "free_memory", lambda: GIB // 8)
    monkeypatch.setattr("gpulab.worker.client.Worker._watch", lambda *_: lambda: None)
    python = replace(SLICE, lists=True)
    few = replace(LABS["dense-python"], sizes=lambda *_: {"slice": python}, repeats=(1, 1))
    monkeypatch.setitem(LABS, "dense-python", few)


def test_the_ranking_labels_each_slice_and_every_version_gives_the_checksum(little_memory):
    python, *others = [gpulab.benchmark(lab.name) for lab in dense.LABS if lab.runs_on != "gpu"]
    waited, hurried = (lesson.dense_in_full(python, seconds) for seconds in (1e9, 1e-9))
    assert waited.to_frame()["repeats"].tolist() == [1]
    sums = {"one_core": gpulab.benchmark("sum-vectors"), "all_cores": hurried}
    ranking = lesson.dense_ranking(python, waited, hurried, *others, **sums)
    table, words = ranking.to_frame(), repr(ranking)
    assert len(table) == 7 and table["extrapolated"].all()
    assert (abs(table["checksum"] / CHECKSUM - 1) < 1e-12).all()
    assert table["seconds"][0] == pytest.approx(python.seconds * WHOLE.flops / SLICE.flops)
    assert np.allclose(table["speed-up"], table["seconds"][0] / table["seconds"])
    most = sums["one_core"].to_frame().eval("bytes / median")[0]
    assert np.allclose(table["share of one core's sum"], WHOLE.bytes / table["seconds"] / most)
    assert "to fit the free memory" in words and "Raise `seconds`" in words
    assert f"C calling {blas.find().name}" in words and "<svg" in ranking._repr_html_()


def test_with_nothing_measured_the_ranking_says_why(monkeypatch):
    monkeypatch.setenv("GPULAB_MEASURE", "none")
    python, sums = gpulab.benchmark("dense-python"), gpulab.benchmark("sum-vectors")
    ranking = lesson.dense_ranking(lesson.dense_in_full(python), one_core=sums, all_cores=sums)
    assert ranking.to_frame().empty and "GPULAB_MEASURE leaves out" in ranking._repr_html_()
    with pytest.raises(gpulab.GpulabError, match="for the dense labs"):
        lesson.dense_ranking(sums, one_core=sums, all_cores=sums)


@pytest.mark.parametrize(
    ("statement", "kinds"),
    [("y[:] = result", []), ("y.extend(result)", ["wrong-output"]), ("y = result", ["unwritten"])],
)
def test_pure_python_s_output_is_a_list(tmp_path, statement, kinds):
    given = (project.kernels_folder() / "dense_python.py").read_text().partition("    for j, value")
    mine = tmp_path / "mine.py"
    mine.write_text(f"{given[0]}    result = layer(layer(x, w1), w2)\n    {statement}\n")
    assert [finding.kind for finding in gpulab.check(mine).findings] == kinds
