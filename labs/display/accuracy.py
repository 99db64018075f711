"""Error against time, for versions of the convolution at different precisions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display import palette
from gpulab.display.benchmark import Benchmark, titles_by_reason
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.result import Tabular, footnotes
from gpulab.errors import UsageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKERS = "osD^vP*X"


class ErrorAgainstTime(Tabular):
    def __init__(self, benchmarks: Sequence[Benchmark]) -> None:
        if not benchmarks or not all(isinstance(b, Benchmark) for b in benchmarks):
            raise UsageError("error_against_time takes results of gpulab.benchmark.")
        self._all = benchmarks
        timed = [b for b in benchmarks if b._timings]
        self._placed = [b for b in timed if _setting(b) == _setting(timed[0])]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"version": b._title, "seconds": b.seconds, "error": max(t.error for t in b._timings)}
            for b in self._placed
        ]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        cells = [
            [r["version"], units.duration(r["seconds"]), f"{r['error']:.1e}"] for r in self._rows()
        ]
        if cells:
            alt = "; ".join(f"{title}: {time}, error {error}" for title, time, error in cells)
            blocks.append(Plot(self._draw, f"Error against time. {alt}."))
            blocks.append(Table(("Version", "Both layers", "The worse layer's error"), cells))
        left_out = titles_by_reason(
            (b for b in self._all if b not in self._placed),
            lambda _: "It was timed on another machine or another batch.",
        )
        for reason, titles in left_out.items():
            blocks.append(Text(f"No point for {units.listing(titles)}. {reason}", "note"))
        return blocks + footnotes([b._outcome for b in self._placed])

    def _draw(self) -> "Figure":
        from gpulab.display import canvas

        figure, axes = canvas.axes(3.8)
        rows = self._rows()
        for index, (b, row) in enumerate(zip(self._placed, rows, strict=True)):
            look: dict[str, Any] = {"color": palette.colour(b._version), "label": b._title, "ms": 8}
            axes.plot(1e3 * row["seconds"], row["error"], MARKERS[index % len(MARKERS)], **look)
        errors = [row["error"] for row in rows if row["error"]]
        axes.set(yscale="log", ylim=(min([1e-7, *errors]) / 2, max([1e-3, *errors]) * 2))
        axes.set_xlim(0, 1.08e3 * max(row["seconds"] for row in rows))
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:.0e}")
        axes.yaxis.set_minor_formatter(lambda value, _: "")
        axes.set(
            xlabel="both layers, ms (left is faster)", ylabel="relative error (down is better)"
        )
        axes.grid()
        figure.legend(loc="outside lower center", ncols=3)
        return figure


def _setting(benchmark: Benchmark) -> tuple[str, int]:
    return benchmark._machine, benchmark._images
