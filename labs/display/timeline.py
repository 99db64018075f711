"""Drawing a trace: one row for each API call and GPU activity that matters."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display import palette
from gpulab.display.blocks import Plot
from gpulab.worker.activity import BAR_NAME

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KINDS = {
    "api": ("API call (CPU)", palette.GREY),
    "copy": ("copy (GPU)", palette.ORANGE),
    "kernel": ("kernel (GPU)", palette.BLUE),
}
ROWS_EACH = 4  # named rows of each kind; the rest share one
LABEL = 30  # characters
THINNEST = 0.003  # of the axis, so that the shortest call still shows

Bars = list[list[Any]]  # kind, name, start and end in nanoseconds, calls
Lanes = dict[tuple[str, str], list[tuple[int, int]]]


def timeline(timelines: list[dict[str, Any]], table: list[dict[str, Any]]) -> Plot:
    """The names with the largest totals in `table` get rows of their own."""
    totals: dict[str, float] = defaultdict(float)
    for row in table:
        totals[row["name"][:BAR_NAME]] += row["total"]
    panels = []
    for section in timelines:
        calls = sum(bar[4] for bar in section["bars"] if bar[0] != "api")
        title = section["label"].capitalize()
        panels.append((title, section["bars"]))
        if "close_up" in section:
            panels.append(
                (f"{title}, close up: a few of its {calls:,} activities", section["close_up"])
            )
    spans = units.listing([f"{t['label']}, {units.duration(t['span'])}" for t in timelines])
    return Plot(
        partial(_draw, panels, totals), f"Timeline of API calls, copies and kernels: {spans}."
    )


def _lanes(bars: Bars, totals: dict[str, float]) -> Lanes:
    lanes: Lanes = {}
    for kind in KINDS:
        own = [bar for bar in bars if bar[0] == kind]
        by_time = sorted({bar[1] for bar in own}, key=lambda name: (-totals[name], name))
        named = by_time[: ROWS_EACH + (len(by_time) == ROWS_EACH + 1)]
        rest = f"{len(by_time) - len(named)} others"
        for _, name, start, end, _ in sorted(own, key=lambda bar: by_time.index(bar[1])):
            lanes.setdefault((kind, name if name in named else rest), []).append((start, end))
    return lanes


def _draw(panels: list[tuple[str, Bars]], totals: dict[str, float]) -> "Figure":
    from matplotlib.patches import Patch

    from gpulab.display import canvas

    lanes = [_lanes(bars, totals) for _, bars in panels]
    figure = canvas.figure(0.3 + sum(0.72 + 0.21 * len(panel) for panel in lanes))
    grid = figure.subplots(len(lanes), squeeze=False, height_ratios=[len(panel) for panel in lanes])
    for axes, (title, _), panel in zip(grid[:, 0], panels, lanes, strict=True):
        axes.set_title(title)
        _panel(axes, panel)
    used = {kind for panel in lanes for kind, _ in panel}
    handles = [
        Patch(facecolor=c, label=label) for kind, (label, c) in KINDS.items() if kind in used
    ]
    figure.legend(handles=handles, loc="outside lower right", ncols=3)
    return figure


def _panel(axes: "Axes", lanes: Lanes) -> None:
    span = max(end for bars in lanes.values() for _, end in bars)
    unit, size = next(
        (u, s) for u, s in (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1)) if span >= s
    )
    for row, ((kind, _), bars) in enumerate(lanes.items()):
        ranges = [(start / size, max(end - start, THINNEST * span) / size) for start, end in bars]
        axes.broken_barh(ranges, (row - 0.35, 0.7), facecolor=KINDS[kind][1], linewidth=0)
    labels = [name if len(name) <= LABEL else f"{name[: LABEL - 1]}…" for _, name in lanes]
    axes.set_yticks(range(len(lanes)), labels, fontsize=8)
    axes.set(xlim=(-0.01 * span / size, 1.005 * span / size), ylim=(len(lanes) - 0.5, -0.5))
    axes.set_xlabel(f"time ({unit})", labelpad=1)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
