"""Chapter 6: chains of additions, sectors, and how to read a roofline."""

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREEN, GREY, INK, ORANGE, PINK

LATENCY, ADDITIONS = 4, 8  # cycles that one addition takes; additions drawn
FLOATS_A_SECTOR, LOADS = 8, 8


def dependency_chain() -> Figure:
    sheet, left = Sheet(40, 14.4), 5
    _additions(sheet, left, 1.9, "One running sum", 1)
    _additions(sheet, left, 6.4, "Four running sums", 4)
    cycles = LATENCY * ADDITIONS
    sheet.arrow((left, 12.4), (left + cycles + 1.5, 12.4))
    for cycle in range(0, cycles + 1, LATENCY):
        sheet.axes.plot([left + cycle] * 2, [12.2, 12.6], color=INK, linewidth=0.8)
        sheet.text(left + cycle, 13.3, str(cycle))
    sheet.text(left - 1, 13.3, "cycle", ha="right")
    return sheet.figure


def _additions(sheet: Sheet, left: float, top: float, title: str, sums: int) -> None:
    """Addition i goes to sum i % sums, as soon as that sum is ready; one starts a cycle."""
    starts = [i // sums * LATENCY + i % sums for i in range(ADDITIONS)]
    heading = f"{title}: {ADDITIONS} additions in {starts[-1] + LATENCY} cycles"
    sheet.text(0.5, top - 1, heading, ha="left", weight="bold")
    for i, start in enumerate(starts):
        y, colour = top + 1.3 * (i % sums), (BLUE, ORANGE, GREEN, PINK)[i % sums]
        sheet.box(left + start, y, LATENCY, 1.3, colour, f"+= x[{i}]")
        if i < sums:
            sheet.text(left - 1, y + 0.65, f"sum {i}", ha="right")


def sectors() -> Figure:
    strides = (1, 2, 4, 8)
    sheet = Sheet(72, 7 * len(strides) + 3.5)
    for row, stride in enumerate(strides):
        _strided_loads(sheet, 4 + 7 * row, stride)
    key = 7 * len(strides) + 1.2
    for x, colour, words in (
        (1, BLUE, "a float that a thread asked for"),
        (27, GREY, "fetched with it, and not used"),
        (53, None, "not fetched"),
    ):
        sheet.box(x, key, 1.4, 1.4, colour, alpha=1 if colour == BLUE else None)
        sheet.text(x + 2.2, key + 0.7, words, ha="left")
    return sheet.figure


def _strided_loads(sheet: Sheet, top: float, stride: int) -> None:
    wanted = range(0, LOADS * stride, stride)
    fetched = {i // FLOATS_A_SECTOR for i in wanted}
    sheet.text(1, top - 1.6, f"Stride {stride}", ha="left", weight="bold")
    traffic = f"{4 * LOADS} bytes used of {4 * FLOATS_A_SECTOR * len(fetched)} fetched"
    sheet.text(9.8, top - 1.6, traffic, ha="left")
    for sector in range(LOADS):
        left = 1 + sector * (FLOATS_A_SECTOR + 0.8)
        sheet.box(left, top, FLOATS_A_SECTOR, 2, GREY if sector in fetched else None)
        for i in range(FLOATS_A_SECTOR):
            if sector * FLOATS_A_SECTOR + i in wanted:
                sheet.box(left + i, top, 1, 2, BLUE, alpha=1)
            else:
                sheet.box(left + i, top, 1, 2, linewidth=0.2)


def roofline_sketch() -> Figure:
    sheet = Sheet(40, 17)
    sheet.arrow((4, 15), (39, 15))
    sheet.arrow((4, 15), (4, 0.5))
    sheet.text(21.5, 16.1, "arithmetic intensity, FLOP per byte (logarithmic)")
    sheet.text(2.8, 8, "FLOP/s (logarithmic)", rotation=90)
    sheet.axes.plot([4, 19, 38], [13, 3, 3], color=INK, linewidth=1.8)
    sheet.text(9.4, 8.2, "bandwidth × intensity", rotation=33.7)
    sheet.text(33.5, 2.1, "arithmetic rate")
    sheet.text(19, 2.1, "ridge")
    for x, y, colour, words in (
        (11.5, 8.7, BLUE, "bound by memory:\nmove fewer bytes"),
        (26, 3.6, GREEN, "bound by arithmetic:\ndo fewer operations"),
        (26, 11.5, ORANGE, "far under both roofs:\nlook for another cause"),
    ):
        sheet.axes.plot(x, y, "o", color=colour, markersize=9)
        sheet.text(x + 0.9, y, words, ha="left", va="top")
    sheet.arrow((26, 10.8), (26, 4.4), linestyle=":")
    sheet.text(25.4, 7.6, "room to gain", ha="right")
    return sheet.figure


DIAGRAMS = {
    "dependency-chain": Plot(
        dependency_chain,
        "Eight additions on a time axis. Into one running sum they run end to end. Into four "
        "running sums they overlap, and finish in about a third of the time.",
    ),
    "sectors": Plot(
        sectors,
        "Eight threads read one float each from a row of 32-byte sectors. At strides 1, 2, 4 and 8 "
        "they fetch 1, 2, 4 and 8 whole sectors for the same 32 useful bytes.",
    ),
    "roofline-sketch": Plot(
        roofline_sketch,
        "A roof that rises with arithmetic intensity up to the ridge and is flat after it. One "
        "kernel sits at the slope, one at the flat part, and one far below both.",
    ),
}
