"""The result of `lesson.compare_waiting`: two loaders, with all that each does up front."""

from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.result import Tabular, footnotes, why_not
from gpulab.display.training_runs import COMPUTE, UP_FRONT, WAITING, Run, Trained
from gpulab.errors import UsageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALIKE = {"data": "files", "images": "images", "epochs": "epochs", "cold": "cold"}


class Waiting(Tabular):
    def __init__(self, before: Trained, after: Trained) -> None:
        self._both = (before, after)
        if not all(isinstance(result, Trained) for result in self._both):
            raise UsageError("compare_waiting takes two results of lesson.train or sweep_workers.")
        one, other = (result._outcome.request.parameters for result in self._both)
        if unlike := [word for name, word in ALIKE.items() if one[name] != other[name]]:
            raise UsageError(
                f"These two runs differ in {units.listing(unlike)}, so their waiting cannot be "
                "compared. Give both the same folder, images, epochs and cold."
            )
        self._runs: list[Run] = []
        if before.passed and after.passed:
            # A sweep's best is the fair rival. Its first shows what the work began with.
            first, best = before._runs[0], _best(before)
            self._runs = [*[first] * (first != best), best, _best(after)]

    @property
    def factor(self) -> float | None:
        """How many times less the second waited than the first's best run, up front included."""
        return self._runs[-2].waiting / self._runs[-1].waiting if self._runs else None

    def _rows(self) -> list[dict[str, Any]]:
        return [run.row() for run in self._runs]

    def _blocks(self) -> list[Block]:
        outcomes = [result._outcome for result in self._both]
        if not self._runs:
            return [
                Text(f"No time for {outcome.request.subject.title}. {why_not(outcome)}", "note")
                for outcome in outcomes
                if not outcome.passed
            ]
        *rivals, after = self._runs
        verdicts = [
            f"Against {rival.title}{self._is_best(rival)}: the waiting "
            f"{_change(rival.waiting, after.waiting)}, and the wall time "
            f"{_change(rival['wall'], after['wall'])}."
            for rival in rivals
        ]
        heading = f"Waiting over {outcomes[0].request.detail}, with all that is done up front."
        header = ("", "Up front", "Waiting, first epoch", "Waiting, later epochs", "All waiting")
        rows = [[run.title, *map(units.duration, _times(run))] for run in self._runs]
        return [
            Text(heading, "heading"),
            Table((*header, "Compute", "Wall"), rows),
            *map(Text, verdicts),
            Plot(self._draw, f"Each run's time: up front, waiting and compute. {verdicts[-1]}"),
            *footnotes(outcomes),
        ]

    def _is_best(self, rival: Run) -> str:
        is_best = len(self._both[0]._runs) > 1 and rival == self._runs[-2]
        return ", which waited least in its sweep" * is_best

    def _draw(self) -> "Figure":
        from gpulab.display import canvas

        figure, axes = canvas.axes(0.9 + 0.4 * len(self._runs))
        rows, left = range(len(self._runs)), [0.0] * len(self._runs)
        for label, colour, widths in (
            ("waiting, up front", UP_FRONT, [run.up_front for run in self._runs]),
            ("waiting, in the loop", WAITING, [run.waiting - run.up_front for run in self._runs]),
            ("compute", COMPUTE, [run.compute for run in self._runs]),
        ):
            axes.barh(rows, widths, 0.6, left=left, color=colour, linewidth=0, label=label)
            left = [start + width for start, width in zip(left, widths, strict=True)]
        axes.set_yticks(rows, [run.title for run in self._runs])
        axes.set(xlabel="Time in the whole run, s", ylim=(len(rows) - 0.5, -0.5))
        figure.legend(loc="outside upper right", ncols=3)
        return figure


def _best(result: Trained) -> Run:
    return min(result._runs, key=lambda run: run.waiting)


def _times(run: Run) -> list[float]:
    first, *later = run.each_epoch("waiting")
    return [run.up_front, first, sum(later), run.waiting, run.compute, run["wall"]]


def _change(before: float, after: float) -> str:
    factor = max(before / after, after / before)
    return f"{'fell' if after < before else 'rose'} by a factor of {factor:.1f}"
