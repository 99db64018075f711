"""Chapter 14: two ways to split a recurrence, speed-up curves, and a persistent kernel."""

import numpy as np
from matplotlib.figure import Figure

from gpulab.display import canvas
from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import GREEN, GREY, INK, ORANGE, PINK, PURPLE, RED, SKY

SEQUENCES, UNITS, STEPS, PITCH = 4, 6, 4, 9.6
OWNERS = (SKY, PINK)


def two_splits() -> Figure:
    sheet = Sheet(42, 19.6)
    _steps(sheet, 3.2, by_batch=True)
    _steps(sheet, 12.2, by_batch=False)
    for thread, colour in enumerate(OWNERS):
        sheet.box(4 + 7 * thread, 17.9, 1, 1, colour)
        sheet.text(5.5 + 7 * thread, 18.4, f"thread {thread}", ha="left")
    sheet.text(19, 18.4, "A row is a sequence, and a column is a hidden unit.", ha="left")
    return sheet.figure


def _steps(sheet: Sheet, top: float, by_batch: bool) -> None:
    title = (
        "Split the batch: a thread reads only rows that it wrote"
        if by_batch
        else "Split the units: a thread reads whole rows, so it must wait for the other"
    )
    sheet.text(0.5, top - 2.2, title, ha="left", weight="bold")

    def owner(row: int, column: int) -> str:
        return OWNERS[row >= SEQUENCES / 2 if by_batch else column >= UNITS / 2]

    for step in range(STEPS):
        left = 4 + PITCH * step
        sheet.grid(left, top, SEQUENCES, UNITS, owner)
        sheet.text(left + UNITS / 2, top - 0.7, f"h after step {step}")
        if step == STEPS - 1:
            break
        start, end = left + UNITS + 0.3, left + PITCH - 0.3
        for height in (1, 3) if by_batch else (2,):
            sheet.arrow((start, top + height), (end, top + height))
        if not by_batch:
            middle = (start + end) / 2
            sheet.axes.plot([middle] * 2, [top - 0.1, top + SEQUENCES + 0.1], color=RED, lw=3)
            sheet.text(middle, top + SEQUENCES + 0.8, "barrier")


def speed_up_shapes() -> Figure:
    figure, axes = canvas.axes(3.1)
    p = np.arange(1, 129)
    serial, pieces, sync = 0.02, 16, 0.01
    uneven = serial + (1 - serial) * np.ceil(pieces / p) / pieces
    for time, colour, words in (
        (1 / p, INK, "ideal"),
        (serial + (1 - serial) / p, GREEN, "2% is serial"),
        (uneven, SKY, "and there are 16 pieces"),
        (uneven + sync * np.log2(p), PURPLE, "and each doubling adds 1%"),
    ):
        axes.plot(p, 1 / time, color=colour, linewidth=0.8 if colour == INK else 1.6)
        axes.annotate(words, (128, 1 / time[-1]), (5, 0), textcoords="offset points", va="center")
    axes.set(xscale="log", yscale="log", xlim=(1, 128), xlabel="Processors", ylabel="Speed-up, ×")
    axes.set_title("A sketch of the model, with assumed parameters")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(2 ** np.arange(8))
        canvas.plain_log_ticks(axis)
    axes.minorticks_off()
    axes.grid()
    return figure


def persistent_kernel() -> Figure:
    sheet = Sheet(42, 14.6)
    launch, load, multiply, swap = (GREY, 3.2), (ORANGE, 3.6), (GREEN, 1.8), (PURPLE, 1.0)
    timelines = {
        "A launch per step: every step fetches the weights again": [launch, load, multiply] * STEPS,
        "A persistent kernel: the weights stay in registers, and only h travels": [
            *(launch, load, multiply),
            *(swap, multiply) * (STEPS - 1),
        ],
    }
    for row, (title, parts) in enumerate(timelines.items()):
        top = 2 + 5.6 * row
        sheet.text(0.5, top - 1.1, title, ha="left", weight="bold")
        for block in range(2):
            sheet.text(0.5, top + 1.5 * block + 0.6, f"block {block}", ha="left")
            left = 4.5
            for colour, width in parts:
                sheet.box(left, top + 1.5 * block, width, 1.2, colour)
                left += width
    keys = {"launch": launch, "read w_hh": load, "compute a step": multiply, "exchange h": swap}
    for left, (words, (colour, _)) in zip((4.5, 10, 17, 26), keys.items(), strict=True):
        sheet.box(left, 12.4, 1, 1, colour)
        sheet.text(left + 1.5, 12.9, words, ha="left")
    sheet.text(41.5, 12.9, "not to scale", ha="right", style="italic")
    return sheet.figure


DIAGRAMS = {
    "persistent-kernel": Plot(
        persistent_kernel,
        "Two timelines of four steps. With a launch per step, each step is a launch, a read of the "
        "weights and the arithmetic. A persistent kernel launches and reads once, and then "
        "alternates between arithmetic and exchanging h.",
    ),
    "two-splits": Plot(
        two_splits,
        "The hidden state of four sequences over four steps, shared by two threads. Split by rows, "
        "each thread goes on alone. Split by columns, a barrier stands between every two steps.",
    ),
    "speed-up-shapes": Plot(
        speed_up_shapes,
        "A sketch of speed-up against processors. A serial fraction bends the ideal line, a fixed "
        "number of pieces makes it a staircase that ends level, and synchronising makes it fall.",
    ),
}
