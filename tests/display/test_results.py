"""Derived figures, from made-up timings whose right answers are known."""

from dataclasses import replace

import pytest

import gpulab
from gpulab import lesson, units
from gpulab.catalog.labs import GIB
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Page, Table, Text, Verbatim
from gpulab.display.floor import Floor
from gpulab.display.roofline import Roofline
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds
from gpulab.measure.outcome import Outcome
from gpulab.measure.subject import Subject
from gpulab.store.record import Record

DEVICE = replace(GENERIC, peak_bandwidth=2e12, link_bandwidth=5e10)


def benchmark(lab, seconds, device=DEVICE, control=()):
    """`seconds(problem)` gives each case's times."""
    request = kinds.benchmark(Subject.of(lab, None, {}), None)
    cases = [
        {"label": label, "description": "", "problem": p.to_json(), "seconds": seconds(p)}
        | {"bytes": p.bytes, "flops": p.flops, "steps": 1, "error": 0.0, "setting": ""}
        for label, p, _ in request.cases(16 * GIB)
    ]
    result = {"cases": cases, "control": list(control)}
    record = Record("", "benchmark", "", "2026-01-01", device, cpu.processor(), {}, {}, result, ())
    return Benchmark(Outcome.of(request, "measured", record, None))


@pytest.fixture
def floor():
    copy = benchmark("library-copy", lambda p: [p.bytes / 1e12])
    return Floor(copy, benchmark("fma-peak", lambda p: [p.flops / 2e13]))


def test_each_layer_s_floor_is_the_larger_of_its_two_times(floor):
    assert floor.to_frame()["median"].tolist() == pytest.approx([2.2868812e-3, 6.0552e-3])
    assert [case.setting for case in floor._timings] == ["memory", "arithmetic"]


def test_the_roofline_places_only_kernels_from_its_own_gpu(floor):
    here = benchmark("naive", lambda p: [0.01])
    elsewhere = benchmark("fused", lambda p: [0.01], replace(DEVICE, name="another"))
    roofline = Roofline(floor, [here, elsewhere])
    assert roofline.to_frame()["share"].tolist() == pytest.approx([0.22868812, 0.60552])
    assert "Fused unroll is left out" in roofline._repr_html_()


@pytest.mark.parametrize(
    ("lab", "device", "rate", "share"),
    [
        ("gpu-copy", DEVICE, 1e12, 0.5),
        ("transfers", DEVICE, 1e10, 0.2),
        ("sum-scalar", None, 1e10, 0.4),
    ],
)
def test_a_bandwidth_is_a_share_of_its_own_peak(lab, device, rate, share):
    """A GPU's is from the median, and a CPU's from the best time."""
    result = benchmark(lab, lambda p: [p.bytes / rate * f for f in (0.5, 1, 2)], device)
    shown = lesson.bandwidth(result, cpu_peak=50)
    assert shown.to_frame()["share"][0] == pytest.approx(share)
    assert f"{share:.1%}" in shown._repr_html_()


def test_an_unsteady_control_kernel_is_reported():
    steady, shared = [1.0] * 9 + [3.0], [1.0] * 5 + [1.5] * 5
    assert "Somebody else" not in repr(benchmark("naive", lambda p: [1.0], control=steady))
    assert "varied by 50%" in repr(benchmark("naive", lambda p: [1.0], control=shared))


def test_text_stays_text():
    page = Page(Text("<i>"), Verbatim("a < b"), Table(["<i>"], [["f<16>"]]))._repr_html_()
    assert "<i>" not in page and "a &lt; b" in page and "f&lt;16&gt;" in page


def test_units():
    assert [units.duration(s) for s in (61.23, 0.0012345, 8.65e-4)] == [
        "61.2 s",
        "1.23 ms",
        "865 µs",
    ]
    assert [units.size(n) for n in (1, 49_152, 2_936_012_800)] == ["1 byte", "48 KiB", "2.73 GiB"]


def test_figures_from_one_gpu_on_two_days_share_a_footnote():
    first, second = (benchmark(lab, lambda p: [0.01]) for lab in ("naive", "fused"))
    second._outcome.record = replace(second._outcome.record, date="2026-01-02")
    words = repr(gpulab.compare(first, second))
    assert words.count("Measured on") == 1 and "2026-01-01 and 2026-01-02." in words


def test_the_bars_of_many_cases_rank_as_their_table_does():
    even = benchmark("rnn-steps", lambda p: [2e-3])
    mostly_faster = benchmark("rnn-persistent", lambda p: [32e-3 if p.H == 512 else 1e-3 / 32])
    bars = gpulab.compare(even, mostly_faster)._draw().axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx([2, 1 / 8])
