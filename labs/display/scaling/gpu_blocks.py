"""The result of `lesson.block_scaling`."""

from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.result import Tabular, failure, footnotes
from gpulab.display.scaling.plots import COLOURS, IDEAL, finished
from gpulab.measure.block_scaling import BlockCurve, Point, curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = {"batch": "o", "units": "s"}


class BlockScaling(Tabular):
    def __init__(self, points: list[Point]) -> None:
        self._outcomes = [point.outcome for point in points]
        self._curves = curves(points)
        self._cases = list(dict.fromkeys(curve.case for curve in self._curves))
        self._counts = sorted({blocks for curve in self._curves for blocks in curve.seconds})

    @property
    def _gpu(self) -> str:
        record = self._outcomes[0].record
        return record.machine.name if record else ""

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"case": c.case, "split": c.split, "blocks": n, "median": seconds}
            | {"speed-up": c.speed_up(n), "efficiency": c.speed_up(n) / n}
            for c in self._curves
            for n, seconds in c.seconds.items()
        ]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self._curves:
            header = ["µs a step, on blocks:", *map(str, self._counts)]
            table = Table(header, [self._step_times(curve) for curve in self._curves])
            blocks += [self._plot(), table, Text(self._leaders())]
        if not (last := self._outcomes[-1]).passed:
            blocks += failure(last)
        return blocks + footnotes(self._outcomes)

    def _step_times(self, curve: BlockCurve) -> list[str]:
        times = {n: units.significant(s / curve.steps * 1e6) for n, s in curve.seconds.items()}
        return [f"{curve.case}, by {curve.split}", *(times.get(n, "") for n in self._counts)]

    def _leaders(self) -> str:
        leaders = []
        for case in self._cases:
            of_case = [curve for curve in self._curves if curve.case == case]
            best = max(of_case, key=lambda curve: curve.speed_up(curve.best))
            gain = f"{best.speed_up(best.best):.2f}× on {best.best} blocks (by {best.split})"
            leaders.append(f"{case}, {gain if best.best > 1 else 'nothing beats one block'}")
        return f"Best speed-ups: {'; '.join(leaders)}."

    def _plot(self, height: float = 4.6, *, with_efficiency: bool = True) -> Plot:
        def draw() -> "Figure":
            from gpulab.display import canvas

            figure = canvas.figure(height)
            shape = (1 + with_efficiency, len(self._cases))
            grid = figure.subplots(*shape, sharex=True, sharey="row", squeeze=False)
            for column, case in zip(grid.T, self._cases, strict=True):
                for row, axes in enumerate(column):
                    self._draw_curves(axes, case, as_efficiency=row == 1)
                column[0].set(title=case, xscale="log", yscale="log")
                column[-1].set(xlabel="GPU blocks", xticks=self._counts)
                canvas.plain_log_ticks(column[-1].xaxis)
                canvas.plain_log_ticks(column[0].yaxis)
                column[0].set_yticks([n for n in (1, 10, 100) if n <= self._counts[-1]])
                column[0].minorticks_off()
            for row, label in zip(grid, ("Speed-up, ×", "Efficiency, %"), strict=False):
                row[0].set_ylabel(label)
            return finished(figure)

        what = "Speed-up and efficiency" if with_efficiency else "Speed-up"
        return Plot(draw, f"{what} against GPU blocks. {self._leaders()}")

    def _draw_curves(self, axes: "Axes", case: str, as_efficiency: bool) -> None:
        def shown(gain: float, blocks: int) -> float:
            return 100 * gain / blocks if as_efficiency else gain

        axes.plot(self._counts, [shown(n, n) for n in self._counts], **IDEAL)
        for curve in (curve for curve in self._curves if curve.case == case):
            values = [shown(curve.speed_up(n), n) for n in curve.seconds]
            line, colour = f"{MARKERS[curve.split]}-", COLOURS[curve.split]
            label = f"Blocks, by {curve.split}"
            axes.plot(list(curve.seconds), values, line, color=colour, markersize=5, label=label)
