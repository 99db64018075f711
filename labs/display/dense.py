"""The dense network's arrays, and its versions ranked beside the memory's measured bandwidth."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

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
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Row = dict[str, Any]


class Entry(NamedTuple):
    row: Row
    benchmark: Benchmark
    problem: Dense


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
        self,
        versions: Sequence[Benchmark],
        one_core: Benchmark,
        all_cores: Benchmark,
        gpu: Benchmark | None,
    ) -> None:
        sums = {"one core's sum": one_core, "all cores' sum": all_cores}
        sums |= {} if gpu is None else {"the GPU's sum": gpu}
        if not all(isinstance(benchmark, Benchmark) for benchmark in sums.values()):
            raise UsageError("one_core, all_cores and gpu take benchmarks of chapter 6's sums.")
        self._all = [*versions, *sums.values()]
        self._timed = [(b, problem) for b in versions if (problem := dense_problem(b))]
        self._sums = {name: b for name, b in sums.items() if b._timings}

    def _rows(self) -> list[Row]:
        rows: list[Row] = []
        for benchmark, problem in self._timed:
            (case,), seconds = benchmark._timings, whole_seconds(benchmark, problem)
            rate, checksum = WHOLE.bytes / seconds, (case.checksum or 0) * problem.copies
            library = benchmark._outcome.result.get("library")
            sums = self._sums_of(benchmark._machine)
            rows.append(
                {
                    "version": benchmark._title.replace(" BLAS", f" {library or 'BLAS'}"),
                    "lab": benchmark._version,
                    "machine": benchmark._machine,
                    "extrapolated": problem.copies > 1,
                    "seconds": seconds,
                    "speed-up": rows[0]["seconds"] / seconds if rows else 1.0,
                    "busy cores": case.busy_cores,
                    "bandwidth": rate,
                    **{f"share of {name}": rate / most for name, most in sums.items()},
                    "checksum": checksum,
                    "checksum error": abs(checksum - CHECKSUM) / CHECKSUM,
                }
            )
        return rows

    def _sums_of(self, machine: str) -> dict[str, float]:
        """Their bandwidths. A share of another processor's would mean nothing."""
        return {
            name: b._timings[0].bytes / b._timings[0].median
            for name, b in self._sums.items()
            if b._machine == machine
        }

    def _by_machine(self) -> dict[str, list[Entry]]:
        groups: dict[str, list[Entry]] = {}
        for row, (benchmark, problem) in zip(self._rows(), self._timed, strict=True):
            groups.setdefault(row["machine"], []).append(Entry(row, benchmark, problem))
        return groups

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if rows := self._rows():
            alt = "; ".join(f"{_name(row)}: {_gigabytes(row['bandwidth'])} GB/s" for row in rows)
            blocks += [self._table(rows), *self._slices(), *self._two_computers()]
            blocks += [_verdict(group) for group in self._by_machine().values() if group[1:]]
            blocks += [Plot(self._draw, f"Bandwidth. {alt}."), _checksums(rows)]
        absent = [b for b in self._all if not b._timings]
        for reason in dict.fromkeys(why_not(b._outcome) for b in absent):
            titles = units.listing([b._title for b in absent if why_not(b._outcome) == reason])
            blocks.append(Text(f"No time for {titles}. {reason}", "note"))
        return blocks + footnotes([b._outcome for b in self._all if b._timings])

    def _table(self, rows: list[Row]) -> Table:
        shares = [f"share of {name}" for name in self._sums]
        cells = [
            [_name(row), units.duration(row["seconds"]), f"{units.significant(row['speed-up'])}×"]
            + [f"{row['busy cores']:.1f}" if row["busy cores"] else ""]
            + [_gigabytes(row["bandwidth"])]
            + [f"{row[share]:.1%}" if share in row else "" for share in shares]
            for row in rows
        ]
        header = ["Version", "Time", "Speed-up", "Busy cores", "GB/s"]
        return Table([*header, *(f"Of {name}" for name in self._sums)], cells)

    def _two_computers(self) -> list[Block]:
        first, *others = (benchmark for benchmark, _ in self._timed)
        apart = [b for b in others if _computer(b) != _computer(first)]
        if not apart:
            return []
        words = (
            f"The speed-up compares two computers for {units.listing([b._title for b in apart])}: "
            f"{units.listing(list(dict.fromkeys(b._machine for b in apart)))} in one, and "
            f"{first._machine} in another."
        )
        return [Text(words, "note")]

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

    def _draw(self) -> "Figure":
        """A panel for each processor, since a GPU's bars would leave a CPU's no length."""
        from gpulab.display import canvas

        groups = self._by_machine()
        heights = [len(group) for group in groups.values()]
        figure = canvas.figure(1.0 * len(groups) + 0.3 * sum(heights))
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (machine, group) in zip(panels, groups.items(), strict=True):
            _bars(axes, [entry.row for entry in group], self._sums_of(machine))
            axes.set_xlabel(f"GB/s on {machine} (longer is faster)")
        return figure


def _computer(benchmark: Benchmark) -> object:
    """Equal for figures from one computer. A recording is from elsewhere, whatever its CPU."""
    outcome = benchmark._outcome
    return outcome.origin == "shipped", outcome.record and outcome.record.processor


def _verdict(group: list[Entry]) -> Text:
    best, *others = sorted(group, key=lambda entry: entry.row["seconds"])
    where = "on the GPU" if best.benchmark._outcome.request.on_gpu else "on the CPU"
    level = [
        other.row["version"]
        for other in others
        if other.problem == best.problem
        and timing.tied(other.benchmark._timings, best.benchmark._timings)
    ]
    if level:
        names = "; ".join([best.row["version"], *level])
        return Text(f"Tied for fastest {where}, within noise: {names}.")
    second = others[0].row
    return Text(
        f"Fastest {where}: {best.row['version']}. Next is {second['version']}, which takes "
        f"{second['seconds'] / best.row['seconds']:.2f} times as long."
    )


def _error(share: float) -> str:
    return f"{share:.0e}" if share else "0"


def _bars(axes: "Axes", rows: list[Row], sums: dict[str, float]) -> None:
    rates = [row["bandwidth"] / 1e9 for row in rows]
    axes.barh(range(len(rows)), rates, 0.66, color=[palette.colour(row["lab"]) for row in rows])
    for (name, most), style in zip(sums.items(), (":", "--")[-len(sums) :], strict=False):
        label = f"{name}, {_gigabytes(most)} GB/s"
        axes.axvline(most / 1e9, color=palette.INK, linestyle=style, linewidth=1, label=label)
    if sums:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, ncols=2)
    axes.set_yticks(range(len(rows)), [_name(row) for row in rows])
    # The figures stand beside the plot, where no line crosses them.
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(rows)), [_gigabytes(row["bandwidth"]) for row in rows])
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.grid(axis="x")


def _checksums(rows: list[Row]) -> Table:
    cells = [[_name(r), f"{r['checksum']:,.6f}", _error(r["checksum error"])] for r in rows]
    return Table(["Version", "Sum of the outputs", f"Relative error from {CHECKSUM:,}"], cells)


def _name(row: Row) -> str:
    return f"{row['version']}{' *' * row['extrapolated']}"


def _gigabytes(rate: float) -> str:
    return units.significant(rate / 1e9)
