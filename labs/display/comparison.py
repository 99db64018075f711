"""The result of `gpulab.compare`: versions side by side, in one table and one chart."""

import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display import palette
from gpulab.display.benchmark import Benchmark, titles_by_reason
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.result import Tabular, footnotes
from gpulab.errors import UsageError
from gpulab.measure import timing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINEAR_RANGE = 40  # beyond this ratio, the fastest bar would be invisible on a linear axis
MOST_COLUMNS = 6  # more cases than this get a row each


class Comparison(Tabular):
    def __init__(self, benchmarks: Sequence[Benchmark]) -> None:
        if not benchmarks or not all(isinstance(b, Benchmark) for b in benchmarks):
            raise UsageError("compare takes results of gpulab.benchmark: compare(first, second).")
        self._all = benchmarks
        self._timed = [b for b in benchmarks if b._timings]
        problems = list(dict.fromkeys(map(_problem, self._timed)))
        if len(problems) > 1:
            raise UsageError(
                f"compare takes benchmarks of one problem, and these are of "
                f"{units.listing(problems)}. lesson.bandwidth takes any mixture."
            )
        self._gpu = [b for b in self._timed if b._outcome.request.subject.on_gpu]
        self._cudnn = next((b for b in self._gpu if b._version == "cudnn"), None)
        self._baseline = self._cudnn or next(iter(self._timed), None)
        self._labels = list(dict.fromkeys(t.label for b in self._timed for t in b._timings))

    def _speed_up(self, benchmark: Benchmark) -> float | None:
        """Times from different GPUs, or of different work, say nothing about the code."""
        base = self._baseline
        if base is None or (
            benchmark in self._gpu and base in self._gpu and benchmark._machine != base._machine
        ):
            return None
        if not base._images and _work(base) != _work(benchmark):
            return None
        return _cost(base) / _cost(benchmark)

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"version": b._title, "machine": b._machine}
            | ({"images": b._images} if b._images else {})
            | {t.label: t.median for t in b._timings}
            | {"total": b.seconds, "speed-up": self._speed_up(b)}
            for b in self._timed
        ]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self._baseline:
            alt = "; ".join(f"{b._title}: {units.duration(_cost(b))}" for b in self._timed)
            if self._baseline._images:
                blocks += [self._table(self._baseline), Plot(self._draw, f"Time per image. {alt}.")]
            else:
                blocks += [self._case_table(self._baseline), Plot(self._draw, f"Time. {alt}.")]
            if len(self._labels) <= MOST_COLUMNS:  # or totals could contradict the table's mean
                blocks += self._verdict()
        left_out = titles_by_reason(b for b in self._all if b not in self._timed)
        for reason, titles in left_out.items():
            blocks.append(Text(f"No time for {units.listing(titles)}. {reason}", "note"))
        return blocks + footnotes([b._outcome for b in self._timed])

    def _table(self, baseline: Benchmark) -> Table:
        mixed = len({b._images for b in self._timed}) > 1
        several_gpus = len({b._machine for b in self._gpu}) > 1
        rows = []
        for b in self._timed:
            ratio = self._speed_up(b)
            rows.append(
                [f"{b._title}, {b._machine}" if several_gpus else b._title, f"{b._images:,}"]
                + [units.duration(t.median) for t in b._timings]
                + [units.duration(b.seconds or 0)]
                + [units.duration(_cost(b))] * mixed
                + [_times(ratio) if ratio else "other GPU"]
            )
        header = ["Version", "Images", "Layer 1", "Layer 2", "Total", *["Per image"] * mixed]
        return Table([*header, f"Speed against {baseline._title}"], rows)

    def _case_table(self, baseline: Benchmark) -> Table:
        """For any problem but a convolution: a column for each case."""
        if len(self._labels) > MOST_COLUMNS:
            return self._long_table(baseline, self._labels)
        labels = self._labels if len(self._labels) > 1 else []
        rows = []
        for b in self._timed:
            medians = {t.label: units.duration(t.median) for t in b._timings}
            other = "other GPU" if _work(b) == _work(baseline) else "other sizes"
            speed = _times(ratio) if (ratio := self._speed_up(b)) else other
            cases = [medians.get(label, "") for label in labels]
            rows.append([b._title, *cases, units.duration(_cost(b)), speed])
        total = "Total" if labels else "Median"
        return Table(["Version", *labels, total, f"Speed against {baseline._title}"], rows)

    def _long_table(self, baseline: Benchmark, labels: list[str]) -> Table:
        """A total would follow the longest case. In a geometric mean, each counts the same."""
        columns = [["Case", *labels, "Geometric mean"]]
        for b in self._timed:
            medians = {t.label: units.duration(t.median) for t in b._timings}
            columns.append([b._title, *(medians.get(label, "") for label in labels), ""])
            if b is not baseline and (speeds := case_speeds(b, baseline)):
                each = [_times(speeds[label]) if label in speeds else "" for label in labels]
                mean = _times(statistics.geometric_mean(speeds.values()))
                columns.append([f"Against {baseline._title}", *each, mean])
        header, *rows = zip(*columns, strict=True)
        return Table(header, rows)

    def _verdict(self) -> list[Block]:
        """Who won, among versions that ran the same work on the same machine."""
        rivals = [b for b in self._gpu or self._timed if b._version != "floor"]
        if len(rivals) < 2 or len({(b._machine, b._images or _work(b)) for b in rivals}) > 1:
            return []
        best, *others = sorted(rivals, key=_cost)
        level = [b._title for b in others if timing.tied(b._timings, best._timings)]
        if level:
            return [Text(f"{units.listing([best._title, *level])} tie: they differ by noise.")]
        lead = _times(_cost(others[0]) / _cost(best))
        return [
            Text(f"Fastest: {best._title}, at {lead} the speed of the next, {others[0]._title}.")
        ]

    def _draw(self) -> "Figure":
        from gpulab.display import canvas

        figure, axes = canvas.axes(0.75 + 0.3 * len(self._timed))
        same = len({b._images for b in self._timed}) == 1
        images = self._timed[0]._images
        scale = 1e3 * (images or 1) if same else 1e6
        by_mean = (
            len(self._labels) > MOST_COLUMNS
        )  # as in the table, whose order a sum may not have
        totals = [(_mean_time(b) if by_mean else _cost(b)) * scale for b in self._timed]
        logarithmic = max(totals) / min(totals) > LINEAR_RANGE
        for row, (b, total) in enumerate(zip(self._timed, totals, strict=True)):
            colour = palette.colour(b._version)
            if logarithmic:
                axes.plot(total, row, "D" if b._version == "floor" else "o", color=colour, ms=8)
            elif not images:
                axes.barh(row, total, 0.66, color=colour, linewidth=0)
            else:
                first = b._timings[0].median / b._images * scale
                axes.barh(row, first, 0.66, color=colour, alpha=0.5, linewidth=0)
                axes.barh(row, total - first, 0.66, left=first, color=colour, linewidth=0)
            axes.annotate(
                units.significant(total),
                (total, row),
                (8, 0),
                textcoords="offset points",
                va="center",
            )
        unit = f"ms for {units.count(images or 0, 'image')}" if same else "µs per image"
        log_label, label = f"Both layers, {unit}", f"{unit} (each bar is layer 1, then layer 2)"
        if not images:
            several = "Geometric mean of the cases" if by_mean else "All the cases"
            log_label = label = f"{'Time' if len(self._labels) == 1 else several}, ms"
        axes.set_yticks(range(len(totals)), [b._title for b in self._timed])
        axes.set_ylim(len(totals) - 0.4, -0.6)
        if logarithmic:
            axes.set(xscale="log", xlim=(min(totals) / 1.6, max(totals) * 3))
            axes.set_xlabel(f"{log_label} (logarithmic; left is faster)")
            canvas.plain_log_ticks(axes.xaxis)
        else:
            axes.set(xlim=(0, max(totals) * 1.12), xlabel=label)
        axes.grid(axis="both" if logarithmic else "x")
        return figure


def case_speeds(benchmark: Benchmark, baseline: Benchmark) -> dict[str, float]:
    """By label, for the cases that both ran. Times from two GPUs say nothing about the code."""
    both_on_gpus = all(b._outcome.request.subject.on_gpu for b in (benchmark, baseline))
    if both_on_gpus and benchmark._machine != baseline._machine:
        return {}
    theirs = {t.description: t.median for t in baseline._timings}
    shared = (t for t in benchmark._timings if t.description in theirs)
    return {t.label: theirs[t.description] / t.median for t in shared}


def _problem(benchmark: Benchmark) -> str:
    """A convolution is one problem at any precision."""
    return "Convolution" if benchmark._images else str(benchmark._timings[0].problem["problem"])


def _cost(benchmark: Benchmark) -> float:
    """Seconds: per image for a convolution, and otherwise in all."""
    return timing.total(benchmark._timings) / (benchmark._images or 1)


def _mean_time(benchmark: Benchmark) -> float:
    return statistics.geometric_mean(t.median for t in benchmark._timings)


def _work(benchmark: Benchmark) -> tuple[str, ...]:
    return tuple(t.description for t in benchmark._timings)


def _times(ratio: float) -> str:
    return f"{units.significant(ratio)}×" if ratio >= 0.01 else f"1/{1 / ratio:,.0f}"
