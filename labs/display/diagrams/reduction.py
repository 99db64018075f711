"""Chapter 11's figure: four partial sums, folded in a tree or added atomically."""

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import GREEN, ORANGE, SKY

SUMS = (3, 1, 4, 2)


def two_reductions() -> Figure:
    sheet, width, height, step, top = Sheet(74, 26), 6.0, 3.0, 7.0, 6.0
    for left, title in ((10.0, "A tree"), (46.0, "Atomics")):
        sheet.text(left + 2 * width, 1.4, title, weight="bold")
        for index, value in enumerate(SUMS):
            sheet.text(left + (index + 0.5) * width, 4.6, f"slice {index}", size=8)
            sheet.box(left + index * width, top, width, height, SKY, str(value))
    values = list(SUMS)
    for turn, active in enumerate((2, 1), start=1):
        y = top + turn * step
        sheet.text(1, y - 2, "barrier", ha="left")
        sheet.axes.plot([7, 34], [y - 2, y - 2], ":", linewidth=1, color=ORANGE)
        for index in range(active):
            values[index] += values[index + active]
            colour = GREEN if active == 1 else SKY
            sheet.box(10 + index * width, y, width, height, colour, str(values[index]))
            for source, side in ((index, 0.35), (index + active, 0.65)):
                start = (10 + (source + 0.5) * width, y - step + height)
                sheet.arrow(start, (10 + (index + side) * width, y))
    bottom = top + 2 * step
    sheet.box(46 + width, bottom, 2 * width, height, GREEN, f"y: 0, then {sum(SUMS)}")
    for index in range(len(SUMS)):
        sheet.arrow((46 + (index + 0.5) * width, top + height), (55 + 2 * index, bottom))
    sheet.text(64, bottom - 3, "one at a time,\nin any order", ha="left")
    return sheet.figure


DIAGRAMS = {
    "two-reductions": Plot(
        two_reductions,
        f"The partial sums {SUMS} become {sum(SUMS)}. A tree takes two rounds, with a barrier "
        "before each. With atomics, each is added to an output that starts at zero, in any order.",
    ),
}
