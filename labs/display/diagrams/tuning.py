"""Chapter 5's figures: when two times are a tie, and what coarsening saves."""

import statistics

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREEN, INK, ORANGE, SKY

# Where a sketch puts nine repeats, about their median. The last is a straggler.
SCATTER = (-3.6, -2.6, -1.7, -0.8, 0.0, 0.9, 1.9, 3.2, 7.5)


def _repeats(sheet: Sheet, y: float, median: float, colour: str) -> float:
    """Draws one setting's times, and returns their spread."""
    times = [median + offset for offset in SCATTER]
    low, _, high = statistics.quantiles(times, n=4, method="inclusive")
    sheet.box(low, y - 1.3, high - low, 2.6, colour)
    sheet.axes.plot(times, [y] * len(times), "o", color=INK, markersize=3)
    sheet.axes.plot([median, median], [y - 1.7, y + 1.7], color=INK, linewidth=1.6)
    return high - low


def noise_and_ties() -> Figure:
    sheet = Sheet(74, 28)
    for left, name, gap in ((0, "B", 3.0), (37, "C", 12.0)):
        start, noise = left + 14, 0.0
        for y, label, median, colour in ((7, "A", start, BLUE), (12, name, start + gap, ORANGE)):
            sheet.text(left + 1, y, f"setting {label}", ha="left")
            spread = _repeats(sheet, y, median, colour)
            sheet.box(start + noise, 19.4, spread, 1.4, colour)
            noise += spread
        sheet.text(left + 1, 17, "gap in medians", ha="left")
        sheet.arrow((start, 17), (start + gap, 17), arrowstyle="|-|", mutation_scale=3)
        sheet.text(left + 1, 20.1, "both spreads", ha="left")
        verdict = f"A and {name} tie" if gap <= noise else f"A is faster than {name}"
        sheet.text(left + 1, 2, verdict, ha="left", weight="bold")
    sheet.axes.plot([35.5, 35.5], [1, 21.5], color=INK, linewidth=0.5, alpha=0.4)
    sheet.text(
        37,
        25.3,
        "A sketch, with time running to the right. A dot is one repeat and the upright line is the "
        "median.\nThe box holds the middle half of the repeats: its width is the spread.",
    )
    return sheet.figure


def coarsening() -> Figure:
    maps, sheet = 4, Sheet(74, 29)
    pitch, height, top = 4.9, 3.0, 5.0

    def products(left: float) -> None:
        for m in range(maps):
            y = top + m * pitch
            sheet.text(left + 9.3, y + height / 2, "×")
            sheet.box(left + 10.6, y, 8, height, ORANGE, f"weight {m}")
            sheet.arrow((left + 19, y + height / 2), (left + 22, y + height / 2))
            sheet.box(left + 22.4, y, 7, height, GREEN, f"sum {m}")

    sheet.text(18, 2, f"{maps} threads, one map each", weight="bold")
    products(3)
    for m in range(maps):
        sheet.box(2.2, top + m * pitch - 0.6, 31, height + 1.2, linestyle="--")
        sheet.box(3, top + m * pitch, 8, height, SKY, "input")
    sheet.text(18, 26.2, f"{2 * maps} loads for {maps} multiply-adds")

    sheet.text(56, 2, f"One thread, {maps} maps", weight="bold")
    products(41)
    span = (maps - 1) * pitch + height
    sheet.box(40.2, top - 0.6, 31, span + 1.2, linestyle="--")
    sheet.box(41, top, 8, span, SKY, "input,\nloaded\nonce")
    sheet.text(56, 26.2, f"{maps + 1} loads for {maps} multiply-adds")
    return sheet.figure


DIAGRAMS = {
    "noise-and-ties": Plot(
        noise_and_ties,
        "A sketch of repeated times. A and B tie, since the gap between their medians is less than "
        "their two spreads together. Between A and C the gap is greater, so A is faster.",
    ),
    "coarsening": Plot(
        coarsening,
        "Four threads that compute one pixel of four maps each load the same input and their own "
        "weight: eight loads. One thread that computes all four loads the input once: five loads.",
    ),
}
