"""The result of `gpulab.sweep`."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulab import units
from gpulab.display import palette
from gpulab.display.blocks import Block, Folded, Plot, Table, Text
from gpulab.display.result import Tabular, footnotes, why_not
from gpulab.measure import sweeping, timing
from gpulab.measure.outcome import Outcome

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NAMED = 6  # points that share a reason; more are only counted


class Sweep(Tabular):
    def __init__(self, title: str, axes: dict[str, list[Any]], points: list[Outcome]) -> None:
        self._title, self._axes, self._points = title, axes, points
        self._winners = sweeping.winners(points)

    @property
    def best(self) -> dict[str, Any]:
        """The fastest point's keywords, or none if no point passed: `benchmark(f, **best)`."""
        return dict(self._winners[0].request.subject.options) if self._winners else {}

    def _wins(self, point: Outcome) -> bool:
        return any(point is winner for winner in self._winners)

    def _rows(self) -> list[dict[str, Any]]:
        return [
            dict(point.request.subject.options)
            | {t.label: t.median for t in timing.timings(point)}
            | {"total": _seconds(point), "winner": self._wins(point), "reason": why_not(point)}
            | {"passed": None if point.origin == "unmeasured" else point.passed}
            for point in self._points
        ]

    def _blocks(self) -> list[Block]:
        if missing := self._points[0].request.subject.solution.missing:
            return [Text(f"{self._title}. {missing}", "note")]
        heading = f"{self._title}: a sweep of {units.count(len(self._points), 'point')}"
        blocks: list[Block] = []
        if self._winners:
            first = timing.timings(self._winners[0])[0]
            work = (
                units.count(first.problem["B"], "image")
                if "B" in first.problem
                else first.description
            )
            blocks += [Text(f"{heading}, on {work}.", "heading")]
            blocks += [Plot(self._draw, f"Heat map of total time. {self._verdict()}")]
            blocks += [Text(self._verdict(), "good"), Folded("Every time", self._times())]
        else:
            blocks.append(Text(f"{heading}, none of which has a time.", "heading"))
        emulated = [point for point in self._points if point.origin == "emulated"]
        if passed := sum(point.passed for point in emulated):
            words = f"{units.count(passed, 'point')} passed on the emulator. Times need a GPU."
            blocks.append(Text(words, "good"))
        failed = [point for point in self._points if not timing.timings(point)]
        rows = []
        for reason in dict.fromkeys(map(why_not, failed)):
            hit = [_label(point) for point in failed if why_not(point) == reason]
            rows.append(("; ".join(hit) if len(hit) <= NAMED else f"{len(hit)} points", reason))
        blocks += [Table(("No time for", "Because"), rows, (0, 1))] if rows else []
        return blocks + footnotes(self._points)

    def _verdict(self) -> str:
        best, *level = self._winners
        time = units.duration(_seconds(best) or 0)
        if not level:
            return f"Fastest: {_label(best)}, at {time}."
        others = "; ".join(map(_label, level))
        return f"A tie. {_label(best)} took {time}, and within noise of it: {others}."

    def _times(self) -> Table:
        passed = sorted((p for p in self._points if _seconds(p)), key=lambda p: _seconds(p) or 0)
        rows = []
        for point in passed:
            cases = timing.timings(point)
            noise = sum(case.spread for case in cases) / timing.total(cases)
            times = [*(case.median for case in cases), timing.total(cases)]
            rows.append([_label(point), *map(units.duration, times), f"{noise:.1%}"])
        labels = [case.label.capitalize() for case in timing.timings(passed[0])]
        return Table(["Point", *labels, "Total", "Spread"], rows)

    def _draw(self) -> "Figure":
        from matplotlib.colors import LogNorm
        from matplotlib.patches import Rectangle

        from gpulab.display import canvas

        *row_names, column_name = self._axes
        columns = self._axes[column_name]
        rows = list(itertools.product(*(self._axes[name] for name in row_names)))
        times = np.array([_seconds(p) or np.nan for p in self._points]).reshape(len(rows), -1) * 1e3
        norm = LogNorm(np.nanmin(times), max(np.nanmax(times), 1.5 * np.nanmin(times)))
        figure, axes = canvas.axes(0.95 + 0.42 * len(rows))
        axes.pcolormesh(np.ma.masked_invalid(times), cmap="cividis_r", norm=norm)
        for index, point in enumerate(self._points):
            row, column = divmod(index, len(columns))
            if _seconds(point):
                ink = "#111111" if norm(times[row, column]) < 0.45 else "#ffffff"
                text = units.significant(times[row, column]) + " ★" * self._wins(point)
            else:
                ink, text = (
                    palette.INK,
                    point.findings[0].kind if point.findings else "not measured",
                )
                axes.add_patch(Rectangle((column, row), 1, 1, color=palette.RED, alpha=0.18, lw=0))
            axes.text(column + 0.5, row + 0.5, text, color=ink, ha="center", va="center")
        axes.set_xticks(np.arange(len(columns)) + 0.5, map(str, columns))
        axes.set_yticks(np.arange(len(rows)) + 0.5, [", ".join(map(str, row)) for row in rows])
        axes.set(xlabel=column_name, ylabel=", ".join(row_names), ylim=(len(rows), 0))
        axes.set_title(
            "Total time in ms. Lighter is faster; ★ is the fastest, or within noise of it."
        )
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        return figure


def _seconds(point: Outcome) -> float | None:
    return timing.total(timing.timings(point)) or None


def _label(point: Outcome) -> str:
    return ", ".join(f"{name}={value}" for name, value in point.request.subject.options.items())
