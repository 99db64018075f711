"""Bandwidths as shares of the specified peak, and the curves over size and over stride."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.catalog.labs import COURSE_SUM
from gpulab.display import palette
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Block, Folded, Plot, Table, Text
from gpulab.display.result import Tabular, failure, footnotes
from gpulab.errors import UsageError
from gpulab.measure.timing import Timing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rows = list[dict[str, Any]]


class Bandwidths(Tabular):
    def __init__(self, benchmarks: Sequence[Benchmark], cpu_peak: float | None) -> None:
        if not benchmarks or not all(isinstance(b, Benchmark) for b in benchmarks):
            raise UsageError("bandwidth takes results of gpulab.benchmark.")
        if cpu_peak is not None and not (isinstance(cpu_peak, int | float) and cpu_peak > 0):
            raise UsageError(f"The CPU's peak is {cpu_peak!r}; give a number of GB/s, or None.")
        self._benchmarks, self._cpu_peak = benchmarks, cpu_peak

    def _rows(self) -> Rows:
        return [self._row(b, case) for b in self._benchmarks for case in b._timings]

    def _row(self, benchmark: Benchmark, case: Timing) -> dict[str, Any]:
        record = benchmark._outcome.record
        device = record and record.device
        if not device:
            # The course's convention: on a busy CPU, interference only ever adds time.
            seconds, peak = min(case.seconds), self._cpu_peak and self._cpu_peak * 1e9
        elif case.problem.get("to") != case.problem.get("origin"):
            seconds, peak = case.median, device.link_bandwidth
        else:
            seconds, peak = case.median, device.peak_bandwidth
        name = case.label if len(benchmark._timings) > 1 else benchmark._title
        rate = case.bytes / seconds
        row = {"name": name, "bytes": case.bytes, "seconds": seconds, "bandwidth": rate}
        return row | {"peak": peak, "share": peak and rate / peak}

    def _blocks(self) -> list[Block]:
        blocks = self._figures(rows) if (rows := self._rows()) else []
        for benchmark in self._benchmarks:
            blocks += [] if benchmark.passed else failure(benchmark._outcome)
        return blocks + footnotes([b._outcome for b in self._benchmarks])

    def _figures(self, rows: Rows) -> list[Block]:
        first = next(b for b in self._benchmarks if b.passed)
        on_gpu, case = first._outcome.request.subject.on_gpu, first._timings[0]
        alt = "; ".join(f"{row['name']}: {row['bandwidth'] / 1e9:,.0f} GB/s" for row in rows)
        table, record = _table(rows, "Median" if on_gpu else "Best"), first._outcome.record
        blocks: list[Block] = [table, Plot(partial(_bars, rows), f"Bandwidth. {alt}.")]
        if first._version == "cache-sizes" and record:
            curve = partial(_curve, rows, first._timings, record.processor.caches)
            blocks = [Plot(curve, f"Bandwidth by array size. {alt}."), Folded("The figures", table)]
        if case.problem["problem"] == "Sum" and case.problem["n"] < COURSE_SUM:
            shrunk = f"Shrunk to fit this machine's memory: {case.description}, not {COURSE_SUM:,}."
            blocks.append(Text(shrunk, "note"))
        if not all(row["peak"] for row in rows):
            why = "The driver did not report it." if on_gpu else "Set CPU_PEAK to see shares of it."
            blocks.append(Text(f"The specified peak is not known. {why}", "small"))
        return blocks


def _table(rows: Rows, statistic: str) -> Table:
    shares = any(row["peak"] for row in rows)
    cells = [
        [row["name"], f"{units.significant(row['bytes'] / 1e9)} GB", units.duration(row["seconds"])]
        + [units.significant(row["bandwidth"] / unit) for unit in (1e9, 2**30)]
        + [f"{row['share']:.1%} of {units.significant(row['peak'] / 1e9)}" if row["peak"] else ""]
        * shares
        for row in rows
    ]
    return Table(
        ["", "Useful traffic", statistic, "GB/s", "GiB/s", *["Share of peak GB/s"] * shares], cells
    )


def _bars(rows: Rows) -> "Figure":
    from gpulab.display import canvas

    figure, axes = canvas.axes(0.9 + 0.3 * len(rows))
    rates = [row["bandwidth"] / 1e9 for row in rows]
    axes.barh(range(len(rows)), rates, 0.66, color=palette.BLUE)
    peaks = {row["peak"] / 1e9 for row in rows if row["peak"]}
    limit = max(*rates, *peaks, 0)
    for row, rate in enumerate(rates):
        inside = rate > limit / 2  # outside, a long bar's label would meet the peak's line
        look: dict[str, Any] = {"ha": "right", "color": "white"} if inside else {}
        look |= {"xytext": (-5 if inside else 5, 0), "textcoords": "offset points"}
        axes.annotate(units.significant(rate), (rate, row), va="center", **look)
    for peak in peaks:
        axes.axvline(peak, color=palette.INK, linestyle="--", linewidth=1)
        axes.text(peak, 1.02, "specified peak", ha="center", transform=axes.get_xaxis_transform())
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(xlabel="GB/s", xlim=(0, 1.08 * limit), ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x")
    return figure


def _curve(rows: Rows, cases: list[Timing], caches: dict[str, int]) -> "Figure":
    from gpulab.display import canvas

    figure, axes = canvas.axes(3.0)
    sizes = [8 * case.problem["n"] for case in cases]
    axes.plot(sizes, [row["bandwidth"] / 1e9 for row in rows], "o-", color=palette.BLUE)
    top = axes.get_xaxis_transform()
    for name, size in caches.items():
        axes.axvline(size, color=palette.INK, linestyle=":", linewidth=1)
        axes.text(size, 1.02, f"{name}, {units.size(size)}", ha="center", transform=top)
    if peak := rows[0]["peak"]:
        axes.axhline(
            peak / 1e9, color=palette.INK, linestyle="--", linewidth=1, label="DRAM's peak"
        )
        axes.legend()
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes[::2], map(units.size, sizes[::2]))
    axes.set(xlabel="size of the array", ylabel="GB/s, one thread", ylim=(0, None))
    axes.grid(axis="y")
    return figure
