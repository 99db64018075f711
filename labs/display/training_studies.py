"""Runs that differ in one thing: the number of workers, or the optimiser."""

from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display import palette
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.training_runs import COMPUTE, LOADING, WAITING, Run, Trained, time_or_none

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEAR = 0.1  # an epoch within this share of the shortest is as good
TIMES = {"Epoch": "seconds", "Waiting": "waiting", "Compute": "compute"}
LOOKS = {"sgd": (palette.SKY, "o"), "momentum": (palette.RED, "s"), "adam": (palette.PURPLE, "^")}


def knee(epoch_times: dict[int, float]) -> int:
    """The fewest workers that are about as good as any number."""
    good_enough = min(epoch_times.values()) * (1 + NEAR)
    return min(workers for workers, seconds in epoch_times.items() if seconds <= good_enough)


class WorkerSweep(Trained):
    @property
    def knee(self) -> int | None:
        """The fewest workers whose epoch is within a tenth of the shortest; None if unmeasured."""
        epochs = {workers: run.settled("seconds") for workers, run in self._by_workers.items()}
        return knee(epochs) if epochs else None

    @property
    def _by_workers(self) -> dict[int, Run]:
        return {run["options"]["workers"]: run for run in self._runs}

    def _figures(self) -> list[Block]:
        runs = self._by_workers
        rows = [
            [str(workers), *map(time_or_none, _sweep_times(run))] for workers, run in runs.items()
        ]
        header = ["Workers", "First epoch", "Later epoch", "Waiting", "Compute"]
        header += ["I/O, summed", "Decoding, summed"]
        totals = [
            [str(workers)]
            + [
                time_or_none(t)
                for t in (r["wall"], r.waiting, r["read"] + r["decode"], r["on_core"])
            ]
            for workers, r in runs.items()
        ]
        verdict = (
            f"The knee is at {units.count(self.knee or 0, 'worker')}: the fewest whose later epoch "
            f"is within {NEAR:.0%} of the shortest."
        )
        if self.knee == max(runs):
            verdict += " That is the most that were tried, so it may lie further on."
        return [
            self._heading(),
            Text("One epoch. From the third column on, the median of those after the first:"),
            Table(header, rows, ()),
            Plot(self._draw, f"An epoch's times against the number of workers. {verdict}"),
            Text(verdict),
            Text("The whole run, with the start of the workers:"),
            Table(
                ("Workers", "Wall", "Waiting", "Loader's work", "Of that, on a core"), totals, ()
            ),
            self._conditions(),
        ]

    def _draw(self) -> "Figure":
        from gpulab.display import canvas

        figure, axes = canvas.axes(3.0)
        counts, runs = list(self._by_workers), self._runs
        work = [run.settled("read") + run.settled("decode") for run in runs]
        axes.plot(counts, work, "D:", color=LOADING, label="loader's work, summed")
        for name, label, colour, style in (
            ("seconds", "wall", palette.INK, "o-"),
            ("waiting", "waiting", WAITING, "s-"),
            ("compute", "compute", COMPUTE, "^-"),
        ):
            axes.plot(counts, [run.settled(name) for run in runs], style, color=colour, label=label)
        axes.axvline(self.knee or 0, color=palette.GREY, linestyle="--", linewidth=1, label="knee")
        axes.set(xlabel="Workers", ylabel="Time in a later epoch, s", xticks=counts, ylim=(0, None))
        axes.grid(axis="y")
        figure.legend(loc="outside upper right", ncols=5)
        return figure


def _sweep_times(run: Run) -> list[float]:
    later = map(run.settled, ("seconds", "waiting", "compute", "read", "decode"))
    return [run.each_epoch("seconds")[0], *later]


class Optimisers(Trained):
    def _figures(self) -> list[Block]:
        return [self._heading(), *self._table(TIMES), self._losses(), self._conditions()]

    def _table(self, times: dict[str, str]) -> list[Block]:
        """`times` gives each column's heading, and its name in an epoch's account."""
        rows = [
            [run["label"], *(time_or_none(run.settled(name)) for name in times.values())]
            + [f"{run.each_epoch('loss')[-1]:.3f}", f"{run['held_out']['loss']:.3f}"]
            + [f"{run['held_out']['accuracy']:.0%}"]
            for run in self._runs
        ]
        header = ("", *times, "Training loss", "Held-out loss", "Held-out accuracy")
        held = units.count(len(self._files.names) - self._files.trained, "image")
        words = (
            "Times are medians of the epochs after the first, and the training loss is the mean "
            f"over the last. The held-out figures are of {held} that no step trained on."
        )
        return [Table(header, rows), Text(words)]

    def _losses(self) -> Plot:
        ends = "; ".join(f"{run['label']}: {run.each_epoch('loss')[-1]:.3f}" for run in self._runs)
        alt = f"Training loss against epochs, and against wall time. At the end, {ends}."
        return Plot(self._draw, alt)

    def _look(self, run: Run) -> dict[str, Any]:
        colour, marker = LOOKS[run["optimiser"]]
        return {"color": colour, "marker": marker, "markersize": 4}

    def _draw(self) -> "Figure":
        from itertools import accumulate

        from matplotlib.ticker import MaxNLocator

        from gpulab.display import canvas

        figure = canvas.figure(2.9)
        by_epoch, by_time = figure.subplots(1, 2, sharey=True)
        for run in self._runs:
            losses = run.each_epoch("loss")
            ends = [run.up_front + spent for spent in accumulate(run.each_epoch("seconds"))]
            look = self._look(run)
            by_epoch.plot(range(1, len(losses) + 1), losses, label=run["label"], **look)
            by_time.plot(ends, losses, **look)
        by_epoch.set(xlabel="Epoch", ylabel="Training loss (cross-entropy)", ylim=(0, None))
        by_epoch.xaxis.set_major_locator(MaxNLocator(integer=True))
        by_time.set(xlabel="Wall time, s", xlim=(0, None))
        for axes in (by_epoch, by_time):
            axes.grid(axis="y")
        figure.legend(loc="outside upper right", ncols=3)
        return figure
