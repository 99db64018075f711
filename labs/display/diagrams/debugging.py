"""Chapter 8's figures: where a read below a channel lands, and a sum in pairs."""

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import GREEN, ORANGE, RED, SKY

H, W = 3, 4  # of the worked example, which has two channels
TEAM = 8


def stray_reads() -> Figure:
    sheet, cell, top, line = Sheet(74, 29), 2.55, 3.6, 21.5

    def run(x: float, y: float, first: int, count: int, colour: str | None) -> None:
        """Consecutive elements. Those with no colour are strays."""
        for i in range(count):
            look = {} if colour else {"edgecolor": RED, "linestyle": "--", "linewidth": 1.4}
            sheet.box(x + i * cell, y, cell, cell, colour, str(first + i), **look)

    verdicts = ("lands in channel 1:\nno finding", "lands outside x:\nout of bounds")
    for c, (colour, verdict) in enumerate(zip((SKY, GREEN), verdicts, strict=True)):
        first, end = c * H * W, (c + 1) * H * W
        left = 1 + (first + H * W / 2 - W / 2) * cell
        sheet.text(left + W * cell / 2, 1.8, f"Channel {c}", weight="bold")
        for h in range(H + 1):
            y = top + h * cell
            run(left, y, first + h * W, W, colour if h < H else None)
            sheet.text(left - 0.8, y + cell / 2, f"row {h}", ha="right")
        run(1 + first * cell, line, first, H * W, colour)
        landing = 1 + (end + W / 2) * cell
        sheet.arrow(
            (left + W * cell, top + (H + 0.5) * cell),
            (landing, line),
            connectionstyle="angle,angleA=0,angleB=90,rad=8",
        )
        sheet.text(landing - 1, line + cell + 2.6, verdict)
    run(1 + 2 * H * W * cell, line, 2 * H * W, W, None)
    sheet.text(1, line - 1.6, "x in memory", ha="left", weight="bold")
    return sheet.figure


def sum_in_pairs() -> Figure:
    sheet, left, width, height, step = Sheet(74, 27), 13.0, 7.4, 3.0, 6.6
    for t in range(TEAM):
        sheet.text(left + (t + 0.5) * width, 1.6, f"[{t}]")
    for done in range(TEAM.bit_length()):
        y, n, terms = 3.2 + done * step, TEAM >> done, 1 << done
        sheet.text(1, y + height / 2, f"round n = {n}" if done else "at the start", ha="left")
        for t in range(TEAM):
            members = f"{t * terms} to {(t + 1) * terms - 1}" if done else str(t)
            colour = ORANGE if done else SKY
            look = (colour, members) if t < n else (None, "")
            sheet.box(left + t * width, y, width, height, *look)
            if done and t < n:
                for source, side in ((2 * t, 0.4), (2 * t + 1, 0.6)):
                    start = (left + (source + 0.5) * width, y - step + height)
                    sheet.arrow(start, (left + (t + side) * width, y - 0.1))
    return sheet.figure


DIAGRAMS = {
    "stray-reads": Plot(
        stray_reads,
        f"Two channels of {H} rows and {W} columns lie end to end in memory. A read of row {H}, "
        "which does not exist, lands in the next channel if there is one, and gives no finding. "
        "From the last channel it lands outside the array, and is out of bounds.",
    ),
    "sum-in-pairs": Plot(
        sum_in_pairs,
        f"{TEAM} partial sums become one in three rounds. In each round, element t is replaced "
        "by the sum of elements 2t and 2t + 1, so the sums move to the front of the same array.",
    ),
}
