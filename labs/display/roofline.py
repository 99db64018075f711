"""Kernels under a GPU's two measured ceilings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulab import units
from gpulab.display import palette
from gpulab.display.benchmark import Benchmark, titles_by_reason
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.floor import Floor
from gpulab.display.result import Tabular, footnotes
from gpulab.errors import UsageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKERS = "osD^vP<X>*"


class Roofline(Tabular):
    def __init__(self, floor: Floor, benchmarks: Sequence[Benchmark]) -> None:
        if not all(isinstance(b, Benchmark) and (b._images or not b.passed) for b in benchmarks):
            raise UsageError("roofline takes results of gpulab.benchmark for convolutions.")
        self._floor, self._all = floor, benchmarks
        self._placed = [b for b in benchmarks if b.passed and b._machine == floor._machine]

    def _rows(self) -> list[dict[str, Any]]:
        rows = []
        for benchmark in self._placed:
            for case in benchmark._timings:
                intensity, rate = case.flops / case.bytes, case.flops / case.median
                roof = min(self._floor._rate, intensity * self._floor._bandwidth)
                rows.append(
                    {"version": benchmark._title, "case": case.label, "intensity": intensity}
                    | {"rate": rate, "roof": roof, "share": rate / roof}
                )
        return rows

    def _blocks(self) -> list[Block]:
        if not self._floor.passed:
            return self._floor._blocks()
        rows = self._rows()
        alt = "; ".join(f"{r['version']}, {r['case']}: {r['share']:.0%} of the roof" for r in rows)
        blocks: list[Block] = [Plot(self._draw, f"Roofline of the {self._floor._machine}. {alt}.")]
        cells = [
            [first["version"]]
            + [
                cell
                for r in (first, second)
                for cell in (f"{r['rate'] / 1e9:,.0f}", f"{r['share']:.1%}")
            ]
            for first, second in zip(rows[::2], rows[1::2], strict=True)
        ]
        header = ["Version", "Layer 1, GFLOP/s", "Of its roof", "Layer 2, GFLOP/s", "Of its roof"]
        blocks += [Table(header, cells)] if cells else []
        left_out = titles_by_reason(
            (b for b in self._all if b not in self._placed),
            lambda b: f"It was timed on another machine, the {b._machine}.",
        )
        for reason, titles in left_out.items():
            verb = "are" if titles[1:] else "is"
            blocks.append(Text(f"{units.listing(titles)} {verb} left out. {reason}", "note"))
        return blocks + footnotes([self._floor._outcome, *(b._outcome for b in self._placed)])

    def _draw(self) -> "Figure":
        from gpulab.display import canvas

        bandwidth, peak = self._floor._bandwidth / 1e9, self._floor._rate / 1e9
        figure, axes = canvas.axes(4.4)
        across = np.array([1, peak / bandwidth, 600])
        axes.plot(across, np.minimum(peak, across * bandwidth), color=palette.INK, linewidth=1.8)
        axes.text(580, peak * 1.1, f"arithmetic: {peak:,.0f} GFLOP/s", ha="right")
        axes.set(xscale="log", yscale="log", xlim=(1, 600))
        words = f"memory: {units.significant(bandwidth)} GB/s"
        axes.text(5.5, 6 * bandwidth, words, ha="right", va="bottom")
        lowest = bandwidth
        for benchmark, marker in zip(self._placed, MARKERS * len(self._placed), strict=False):
            cases = benchmark._timings
            rates = [case.flops / case.median / 1e9 for case in cases]
            style: dict[str, Any] = {
                "color": palette.colour(benchmark._version),
                "label": benchmark._title,
            }
            axes.plot(
                [case.flops / case.bytes for case in cases], rates, f"{marker}:", lw=0.8, **style
            )
            lowest = min(lowest, *rates)
        for layer in self._floor._timings:
            at = layer.flops / layer.bytes
            axes.axvline(at, color=palette.INK, linewidth=0.6, alpha=0.4, zorder=0)
            axes.text(at, 1.01, layer.label, ha="center", transform=axes.get_xaxis_transform())
        axes.set(xlabel="arithmetic intensity (FLOP per byte that must move)", ylabel="GFLOP/s")
        axes.set_ylim(lowest / 1.8, peak * 1.8)
        canvas.plain_log_ticks(axes.xaxis)
        canvas.plain_log_ticks(axes.yaxis)
        if self._placed:
            figure.legend(loc="outside lower center", ncols=3)
        return figure
