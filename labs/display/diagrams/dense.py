"""Chapter 12's figures: a dense layer worked by hand, and ways of reading its weights."""

import numpy as np
from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import GREEN, ORANGE, SKY

X = np.array([2, -1, 3])
W = np.array([[1, 0, -2, 1], [4, -1, 1, 2], [1, 2, 0, -1]])
LINE = 8  # doubles in a cache line


def _number(value: int) -> str:
    return str(value).replace("-", "−")


def dense_layer() -> Figure:
    sheet, cell, sums = Sheet(74, 27), 3.4, X @ W
    sheet.text(8.7, 1.8, "x", weight="bold")
    sheet.grid(7, 3.5, 3, 1, lambda i, j: SKY, lambda i, j: _number(X[i]), cell)
    sheet.text(20.8, 1.8, "w: inputs × outputs", weight="bold")
    sheet.grid(
        14, 3.5, 3, 4, lambda i, j: None if j else ORANGE, lambda i, j: _number(W[i, j]), cell
    )
    sheet.text(12.2, 8.6, "×")
    for top, name, row in ((16.5, "sums", sums), (22.7, "y", np.maximum(sums, 0))):
        sheet.arrow((20.8, top - 2.5), (20.8, top - 0.3))
        sheet.text(12.5, top + cell / 2, name, ha="right", weight="bold")
        for j, value in enumerate(row):
            sheet.box(14 + j * cell, top, cell, cell, None if j else GREEN, _number(value))
    terms = " + ".join(f"{_number(x)} × {w}" for x, w in zip(X, W[:, 0], strict=True))
    for y, words in (
        (8.6, "Row i holds the weights of input i.\nEach weight is used exactly once."),
        (18.2, f"Column 0 gives {terms.replace('+ −', '− ')} = {sums[0]}."),
        (24.4, "ReLU replaces each negative sum with zero."),
    ):
        sheet.text(32, y, words, ha="left")
    return sheet.figure


def _walk(sheet: Sheet, left: float, title: str, order: list[tuple[int, int]], cost: str) -> None:
    cell, top = 2.0, 4.0
    lines = {(i, j // LINE) for i, j in order}

    def colour(i: int, j: int) -> str | None:
        return ORANGE if (i, j) in order else SKY if (i, j // LINE) in lines else None

    def step(i: int, j: int) -> str:
        return str(order.index((i, j)) + 1) if (i, j) in order else ""

    sheet.text(left + LINE * cell, 2, title, weight="bold")
    sheet.grid(left, top, LINE, 2 * LINE, colour, step, cell)
    for i in range(LINE):
        for half in range(2):
            sheet.box(left + half * LINE * cell, top + i * cell, LINE * cell, cell, linewidth=1.1)
    sheet.text(left + LINE * cell, 22, cost)


def dense_orders() -> Figure:
    sheet = Sheet(74, 27.5)
    _walk(sheet, 2, "By columns", [(i, 0) for i in range(LINE)], "8 weights used, 8 lines fetched")
    _walk(sheet, 40, "By rows", [(0, j) for j in range(LINE)], "8 weights used, 1 line fetched")
    sheet.text(
        37, 25.5, "Each heavy box is a cache line. Shaded cells with no number are fetched unused."
    )
    return sheet.figure


def dense_slices() -> Figure:
    sheet, cell, colours = Sheet(74, 29), 2.4, (ORANGE, SKY, GREEN)
    rows, columns, slices = 9, 6, len(colours)
    sheet.text(9.2, 2, "w: inputs × outputs", weight="bold")
    sheet.grid(
        2, 4, rows, columns, lambda i, j: colours[i % slices], lambda i, j: "•" * (j == 1), cell
    )
    sheet.text(9.2, 27.4, "A colour is a slice.")
    sheet.text(38.6, 5.6, "partial: outputs × slices", weight="bold")
    sheet.grid(35, 7.6, columns, slices, lambda j, s: colours[s], lambda j, s: "•" * (j == 1), cell)
    sheet.text(38.6, 27.4, "The dots are the work for y[1].")
    sheet.text(64.2, 5.6, "y", weight="bold")
    sheet.grid(63, 7.6, columns, 1, words=lambda j, _: "•" * (j == 1), cell=cell)
    for left, right, kernel, words in (
        (17.5, 34, "sum_slices", "a thread for each\ncolumn of each slice"),
        (43.3, 62, "finish", "a warp adds up a row,\nand applies ReLU"),
    ):
        sheet.arrow((left, 14.8), (right, 14.8))
        sheet.text((left + right) / 2, 13.2, kernel, family="monospace")
        sheet.text((left + right) / 2, 17.6, words)
    return sheet.figure


DIAGRAMS = {
    "dense-layer": Plot(
        dense_layer,
        "A dense layer with three inputs and four outputs. Each sum is the inputs times one column "
        "of the weights, and ReLU then replaces the negative sums with zero.",
    ),
    "dense-orders": Plot(
        dense_orders,
        "The first eight weights that two loop orders read. Going down a column fetches eight "
        "cache lines and uses an eighth of each. Going along a row fetches one and uses it all.",
    ),
    "dense-slices": Plot(
        dense_slices,
        "Nine rows of weights are dealt in turn to three slices. One kernel sums each column over "
        "each slice, into a table of partial sums. A second adds up each row of that table.",
    ),
}
