"""The dense network's arrays, and its versions ranked beside the memory's measured bandwidth."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.catalog.dense import CHECKSUM, WHOLE, Dense
from gpulab.catalog.labs import problem_from_json
from gpulab.display import palette
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Block, Page, Plot, Table, Text
from gpulab.display.result import Tabular, footnotes, why_not
from gpulab.errors import UsageError
from gpulab.measure import timing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]


def array_table() -> Page:
    y, x, w1, w2 = WHOLE.buffers()
    arrays = {
        "x, the input": x.shape,
        "w1, the first weights": w1.shape,
        "hidden": (WHOLE.hidden,),
        "w2, the second weights": w2.shape,
        "y, the output": y.shape,
    }
    rows = []
    for name, shape in arrays.items():
        elements = shape[0] * (shape[1] if shape[1:] else 1)
        sizes = " × ".join(f"{n:,}" for n in shape)
        rows.append([name, sizes, f"{elements:,}", f"{8 * elements:,}", units.size(8 * elements)])
    return Page(Table(["Array", "Shape", "Doubles", "Bytes", "Size"], rows))


def dense_problem(benchmark: Benchmark) -> Dense | None:
    """What it timed, if it has a time."""
    lab = isinstance(benchmark, Benchmark) and benchmark._outcome.request.subject.lab
    if not (lab and isinstance(lab.checks[0], Dense)):
        raise UsageError("This takes results of gpulab.benchmark for the dense labs.")
    problem = problem_from_json(benchmark._timings[0].problem) if benchmark._timings else None
    return problem if isinstance(problem, Dense) else None


def whole_seconds(benchmark: Benchmark, problem: Dense) -> float:
    """The median, extrapolated by the count of operations if it is of a slice."""
    return timing.total(benchmark._timings) * WHOLE.flops / problem.flops


class Ranking(Tabular):
    def __init__(
        self, versions: Sequence[Benchmark], one_core: Benchmark, all_cores: Benchmark
    ) -> None:
        if not (isinstance(one_core, Benchmark) and isinstance(all_cores, Benchmark)):
            raise UsageError("one_core and all_cores take benchmarks of the bandwidth labs' sums.")
        self._all = [*versions, one_core, all_cores]
        self._timed = [(b, problem) for b in versions if (problem := dense_problem(b))]
        sums = {"one core's sum": one_core, "all cores' sum": all_cores}
        self._sums = {n: b._timings[0].bytes / b.seconds for n, b in sums.items() if b.seconds}

    def _rows(self) -> list[Row]:
        rows: list[Row] = []
        for benchmark, problem in self._timed:
            (case,), seconds = benchmark._timings, whole_seconds(benchmark, problem)
            rate, checksum = WHOLE.bytes / seconds, (case.checksum or 0) * problem.copies
            library = benchmark._outcome.result.get("library")
            rows.append(
                {
                    "version": benchmark._title.replace("BLAS", library or "BLAS"),
                    "lab": benchmark._version,
                    "extrapolated": problem.copies > 1,
                    "seconds": seconds,
                    "speed-up": rows[0]["seconds"] / seconds if rows else 1.0,
                    "busy cores": case.busy_cores,
                    "bandwidth": rate,
                    **{f"share of {name}": rate / most for name, most in self._sums.items()},
                    "checksum": checksum,
                    "checksum error": abs(checksum - CHECKSUM) / CHECKSUM,
                }
            )
        return rows

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if rows := self._rows():
            alt = "; ".join(f"{_name(row)}: {_gigabytes(row['bandwidth'])} GB/s" for row in rows)
            blocks += [self._table(rows), *self._slices(), *self._verdict(rows)]
            blocks += [Plot(self._draw, f"Bandwidth. {alt}."), _checksums(rows)]
        absent = [b for b in self._all if not b._timings]
        for reason in dict.fromkeys(why_not(b._outcome) for b in absent):
            titles = units.listing([b._title for b in absent if why_not(b._outcome) == reason])
            blocks.append(Text(f"No time for {titles}. {reason}", "note"))
        return blocks + footnotes([b._outcome for b in self._all if b._timings])

    def _table(self, rows: list[Row]) -> Table:
        cells = [
            [_name(row), units.duration(row["seconds"]), f"{units.significant(row['speed-up'])}×"]
            + [f"{row['busy cores']:.1f}", _gigabytes(row["bandwidth"])]
            + [f"{row[f'share of {name}']:.1%}" for name in self._sums]
            for row in rows
        ]
        shares = [f"Of {name}" for name in self._sums]
        return Table(["Version", "Time", "Speed-up", "Busy cores", "GB/s", *shares], cells)

    def _slices(self) -> list[Block]:
        return [
            Text(
                f"* {b._title} was timed on {problem.describe()}"
                f"{'' if problem.lists else ', to fit the free memory'}: "
                f"{units.duration(b.seconds or 0)}. Its time here is extrapolated, by a factor of "
                f"{units.significant(WHOLE.flops / problem.flops)} in operations, and its checksum "
                f"is the slice's times {problem.copies:,}.",
                "note",
            )
            for b, problem in self._timed
            if problem.copies > 1
        ]

    def _verdict(self, rows: list[Row]) -> list[Block]:
        ranked = sorted(zip(rows, self._timed, strict=True), key=lambda pair: pair[0]["seconds"])
        (best, (winner, work)), *others = ranked
        level = [
            row["version"]
            for row, (b, problem) in others
            if problem == work and timing.tied(b._timings, winner._timings)
        ]
        if level:
            return [
                Text(f"Tied for fastest, within noise: {'; '.join([best['version'], *level])}.")
            ]
        return [Text(f"Fastest: {best['version']}.")] if others else []

    def _draw(self) -> "Figure":
        from gpulab.display import canvas

        rows = self._rows()
        figure, axes = canvas.axes(1.1 + 0.3 * len(rows))
        rates = [row["bandwidth"] / 1e9 for row in rows]
        colours = [palette.colour(row["lab"]) for row in rows]
        axes.barh(range(len(rows)), rates, 0.66, color=colours)
        for (name, most), style in zip(self._sums.items(), (":", "--"), strict=False):
            label = f"{name}, {_gigabytes(most)} GB/s"
            axes.axvline(most / 1e9, color=palette.INK, linestyle=style, linewidth=1, label=label)
        if self._sums:
            figure.legend(loc="outside upper right", ncols=2)
        axes.set_yticks(range(len(rows)), [_name(row) for row in rows])
        # The figures stand beside the plot, where no line crosses them.
        beside = axes.secondary_yaxis("right")
        beside.set_yticks(range(len(rows)), [_gigabytes(row["bandwidth"]) for row in rows])
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
        axes.set(xlabel="GB/s (longer is faster)", ylim=(len(rows) - 0.4, -0.6))
        axes.grid(axis="x")
        return figure


def _checksums(rows: list[Row]) -> Table:
    cells = [[_name(r), f"{r['checksum']:,.6f}", f"{r['checksum error']:.0e}"] for r in rows]
    return Table(["Version", "Sum of the outputs", f"Relative error from {CHECKSUM:,}"], cells)


def _name(row: Row) -> str:
    return f"{row['version']}{' *' * row['extrapolated']}"


def _gigabytes(rate: float) -> str:
    return units.significant(rate / 1e9)
