"""Benchmarks, sweeps and whole runs, measured on this CPU."""

import pytest

import gpulab
from gpulab import project
from gpulab.measure import engine

STORE = "y[((b * M + m) * H_out + h) * W_out + w] = sum;"
MODES = f"""
#if MODE == 1
#error not this one
#elif MODE == 2
*(volatile int*)8 = 0;
#elif MODE == 3
sum = 0;
#endif
{STORE}"""


def test_a_benchmark_has_a_median_and_a_spread_for_each_layer():
    result = gpulab.benchmark("cpu", images=2)
    frame = result.to_frame()
    assert frame["case"].tolist() == ["layer 1", "layer 2"]
    assert result.seconds == pytest.approx(frame["median"].sum())
    assert (frame["best"] <= frame["median"]).all() and (frame["repeats"] >= 3).all()
    assert "Measured on this machine" in repr(result)


def test_a_sweep_shows_bad_points_and_goes_on(c_convolution):
    sweep = gpulab.sweep(c_convolution((STORE, MODES)), images=1, MODE=[1, 2, 3, 0])
    reasons = [reason.partition(":")[0] for reason in sweep.to_frame()["reason"]]
    assert reasons == ["compile", "crash", "wrong-output", ""]
    assert sweep.best == {"MODE": 0}
    assert "not this one" in repr(sweep) and "★" in sweep._repr_html_()


def test_a_sweep_resumes(c_convolution, monkeypatch):
    measured, measure = [], engine._measure

    def interrupted_once(traced, *rest):
        measured.append(traced.request.subject.options["A"])
        if measured == [1, 2]:
            raise KeyboardInterrupt
        return measure(traced, *rest)

    monkeypatch.setattr(engine, "_measure", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        gpulab.sweep(c_convolution(), images=1, A=[1, 2, 3])
    assert gpulab.sweep(c_convolution(), images=1, A=[1, 2, 3]).to_frame()["passed"].all()
    assert measured == [1, 2, 2, 3]


def test_every_cpu_version_classifies_alike():
    frames = [gpulab.run(name, images=130).to_frame() for name in ("cpu", "numpy", "torch-cpu")]
    assert len({frame["accuracy"][0] for frame in frames}) == 1
    for frame in frames:
        row = frame.iloc[0]
        assert row["images"] == 130 and row["accuracy"] > 0.8
        assert 0 < row["layer 1"] + row["layer 2"] < row["elapsed"]
        assert row["user"] > 0 and row["memory"] > 2**25


def test_a_run_of_wrong_code_has_no_op_times(c_convolution, only_finding):
    runs = gpulab.run(c_convolution((STORE, STORE.replace("= sum", "+= sum"))), images=3)
    assert "layer 1 has no op time" in only_finding(runs, "wrong-output") and runs.to_frame().empty
    assert gpulab.run(c_convolution((STORE, STORE.replace("sum", "sum * 1.001f"))), images=3)


def test_a_build_times_each_benchmark_once(monkeypatch):
    def seconds():
        return gpulab.benchmark("cpu", images=1).seconds

    first = seconds()
    monkeypatch.setenv("GPULAB_BUILD_START", "2000-01-01")
    assert seconds() == first
    monkeypatch.setenv("GPULAB_BUILD_START", "3000-01-01")
    assert seconds() != first


def test_a_long_run_shrinks_and_says_so(monkeypatch):
    monkeypatch.setenv("GPULAB_CPU_SECONDS", "0.000001")
    runs = gpulab.run("numpy", images=[50, 10_000])
    assert runs.to_frame()["images"].tolist() == [50, 100]
    assert repr(runs).count("Shrunk to fit this machine") == 1


@pytest.mark.parametrize("hidden", [[], ["__AVX512F__"], ["__AVX512F__", "__AVX__"]])
def test_the_vector_convolution_is_right_at_every_width(hidden):
    text = (project.kernels_folder() / "simd.c").read_text()
    module = gpulab.c(text, flags=[f"-U{macro}" for macro in hidden])

    def forward(y, x, k):
        packed = gpulab.empty((-(-len(k) // 12) * 12, *k.shape[1:]))
        module.conv_forward(y, x, k, packed, len(x), len(k), *x.shape[1:], k.shape[2])

    assert gpulab.check(forward, lab="simd").passed


def test_pytorch_s_convolution_is_timed_at_float32_accuracy():
    table = gpulab.benchmark("torch-conv", images=2).to_frame()
    assert len(table) == 2 and (table["error"] < 1e-6).all()
