"""One training run's time, on two kinds of clock.

The training loop's phases follow one another, so they add up to the wall time. The loader's spans
run beside them and beside each other, so their sum is work, and is never added to the former.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gpulab.loading.stopwatch import STAGES, Span

Bar = tuple[float, float]  # start and end
RESOLUTION = 400  # a timeline joins bars that are closer than its length over this


@dataclass
class EpochLog:
    start: float
    cached: float | None  # the share of the files in the page cache at its start
    end: float = 0.0
    waits: list[Bar] = field(default_factory=list)
    steps: list[Bar] = field(default_factory=list)
    copying: float = 0.0  # the part of the steps that took their batches to a GPU
    loss: float = 0.0  # the mean over its images


def length(bars: Iterable[Bar]) -> float:
    return sum(end - start for start, end in bars)


def joined(bars: Iterable[Bar], gap: float = 0.0) -> list[Bar]:
    """Their union, with gaps up to this long filled in."""
    union: list[Bar] = []
    for start, end in sorted(bars):
        if union and start <= union[-1][1] + gap:
            union[-1] = (union[-1][0], max(end, union[-1][1]))
        else:
            union.append((start, end))
    return union


def _within(spans: Iterable[Span], period: Bar) -> list[Bar]:
    cut = ((max(span.start, period[0]), min(span.end, period[1])) for span in spans)
    return [(start, end) for start, end in cut if end > start]


def _work(spans: Sequence[Span], period: Bar) -> dict[str, float]:
    return {
        stage: length(_within((span for span in spans if span.stage == index), period))
        for index, stage in enumerate(STAGES)
    }


def settle(
    up_front: Bar, cached: float | None, epochs: Sequence[EpochLog], spans: Sequence[Span], own: int
) -> dict[str, Any]:
    """`own` is the training process. Times in the timeline count from the last epoch's start."""
    whole = (up_front[0], epochs[-1].end)
    return {
        "wall": length([whole]),
        "up_front": {"seconds": length([up_front]), "cached": cached, **_work(spans, up_front)},
        "epochs": [
            {"seconds": e.end - e.start, "waiting": length(e.waits), "compute": length(e.steps)}
            | {"copying": e.copying, "cached": e.cached, "loss": e.loss}
            | _work(spans, (e.start, e.end))
            for e in epochs
        ],
        **_work(spans, whole),
        "on_core": sum(span.on_core for span in spans if span.end <= whole[1]),
        "anyone_loading": length(joined(_within(spans, whole))),
        "timeline": _timeline(epochs[-1], spans, own),
    }


def _timeline(epoch: EpochLog, spans: Sequence[Span], own: int) -> dict[str, Any]:
    def shifted(bars: Iterable[Bar]) -> list[Bar]:
        close = joined(bars, (epoch.end - epoch.start) / RESOLUTION)
        return [(start - epoch.start, end - epoch.start) for start, end in close]

    lanes: dict[tuple[int, int], list[Span]] = {}
    for span in spans:
        if span.end > epoch.start and span.start < epoch.end:
            lanes.setdefault((span.process, span.thread), []).append(span)
    loaders = [
        {"worker": process != own, "bars": shifted(_within(lane, (epoch.start, epoch.end)))}
        for (process, _), lane in sorted(lanes.items())
    ]
    steps = [(start - epoch.start, end - epoch.start) for start, end in epoch.steps]
    return {"steps": steps, "loaders": loaders}
