"""The result of `lesson.train`: where one run's time went."""

from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display.blocks import Block, Plot, Table, Text
from gpulab.display.training_runs import (
    COLD,
    COMPUTE,
    LOADING,
    WAITING,
    Run,
    Trained,
    cache_state,
    time_or_none,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LANES = 16


class Training(Trained):
    def _rows(self) -> list[dict[str, Any]]:
        """Epoch 0 is the call of forward."""
        return [
            {"epoch": number, **period}
            for run in self._runs
            for number, period in enumerate(
                [run["up_front"] | {"waiting": run.up_front, "compute": 0.0}, *run["epochs"]]
            )
        ]

    def _figures(self) -> list[Block]:
        (run,) = self._runs
        blocks: list[Block] = [self._heading(), self._table(run), Text(_wall_time(run))]
        blocks.append(_work(run))
        cached = run["up_front"]["cached"]
        if self._outcome.request.parameters["cold"] and (cached is None or cached > COLD):
            words = (
                "A cold start was asked for, but the system did not confirm one. macOS cannot drop "
                "a file's pages, nor can a file system that lives in memory; and Linux does not "
                "say whether it holds other people's files."
            )
            blocks.append(Text(words, "note"))
        lanes = len(run["timeline"]["loaders"])
        alt = (
            f"A timeline of the last epoch. The training loop waits for "
            f"{units.duration(run.each_epoch('waiting')[-1])} and computes for "
            f"{units.duration(run.each_epoch('compute')[-1])}. Beneath it, "
            f"{units.count(lanes, 'lane')} of reading and decoding."
        )
        return [*blocks, Plot(lambda: _timeline(run), alt), self._conditions()]

    def _table(self, run: Run) -> Table:
        times = ("seconds", "waiting", "compute", "read", "decode")
        rows = [
            [f"Epoch {row['epoch']}" if row["epoch"] else "Up front", cache_state(row["cached"])]
            + [time_or_none(row[name]) for name in times]
            + [f"{row['loss']:.3f}" if "loss" in row else ""]
            for row in self._rows()
        ]
        totals = (run["wall"], run.waiting, run.compute, run["read"], run["decode"])
        rows.append(["Whole run", "", *map(time_or_none, totals), ""])
        header = ("", "Page cache", "Wall", "Waiting", "Compute", "I/O, summed", "Decoding, summed")
        return Table((*header, "Loss"), rows, (0, 1))


def _wall_time(run: Run) -> str:
    wall = run["wall"]
    rest = wall - run.waiting - run.compute
    return (
        f"Of the wall time, {run.waiting / wall:.1%} is waiting, {run.compute / wall:.1%} is "
        f"compute, and {rest / wall:.1%} is gpulab's own checking."
    )


def _work(run: Run) -> Text:
    work = run["read"] + run["decode"]
    if not work:
        advice = 'Put them under `with gpulab.stopwatch("read"):` and `"decode"` to see them.'
        return Text(f"The loader timed neither its reading nor its decoding. {advice}", "note")
    return Text(
        f"The loader's work, summed over all its processes and threads, is {units.duration(work)}, "
        f"of which {units.duration(run['on_core'])} was spent on a core. It was done within "
        f"{units.duration(run['anyone_loading'])} of wall time: on average, "
        f"{work / run['anyone_loading']:.1f} at once."
    )


def _timeline(run: Run) -> "Figure":
    from gpulab.display import canvas

    def bars(row: int, spans: Any, colour: str, label: str) -> None:
        widths = [(1e3 * start, 1e3 * (end - start)) for start, end in spans]
        axes.broken_barh(widths, (row - 0.3, 0.6), color=colour, linewidth=0, label=label)

    loaders, steps = run["timeline"]["loaders"], run["timeline"]["steps"]
    shown, end = loaders[:MOST_LANES], run.each_epoch("seconds")[-1]
    figure, axes = canvas.axes(1.35 + 0.3 * len(shown))
    bars(0, [(0, end)], WAITING, "waiting")
    bars(0, steps, COMPUTE, "compute")
    names = ["Training loop"]
    for row, lane in enumerate(shown, 1):
        bars(row, lane["bars"], LOADING, "I/O and decoding" if row == 1 else "")
        number = sum(other["worker"] for other in shown[:row])
        names.append(f"Worker {number}" if lane["worker"] else "In the same process")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(0, 1e3 * end), ylim=(len(names) - 0.5, -0.5))
    more = f" ({len(loaders) - len(shown)} more lanes are left out)" * (len(loaders) > len(shown))
    axes.set_xlabel(f"Time since the last epoch began, ms{more}")
    figure.legend(loc="outside upper right", ncols=3)
    return figure
