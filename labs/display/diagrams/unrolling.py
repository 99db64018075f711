"""Chapter 4's figures: a convolution as a matrix product, and that product in tiles."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import GREEN, GREY, INK, ORANGE, PINK, SKY

OUTLINE: dict[str, Any] = {"edgecolor": INK, "linewidth": 2}


def unrolled_matrix() -> Figure:
    C, H, K = 2, 3, 2
    x = np.arange(1, C * H * H + 1).reshape(C, H, H)
    k = np.array([[1, 0, 0, 1, 0, 1, 1, 0], [0, 2, 0, 0, 1, 0, 0, 0]])
    windows = sliding_window_view(x, (K, K), axis=(1, 2))  # c, h, w, p, q
    unrolled = np.column_stack([windows[:, h, w].ravel() for h in (0, 1) for w in (0, 1)])
    y = k @ unrolled
    (M, L), N = k.shape, y.shape[1]
    m, n = 0, 1  # the output that is picked out
    h, w = divmod(n, H - K + 1)

    sheet, cell, colours = Sheet(74, 40.5), 2.9, (SKY, ORANGE)
    left, right, top, bottom = 12.0, 40.0, 4.0, 30.5
    sheet.text(left + 1.5 * cell, 2, "x: one image", weight="bold")

    def channel(c: int) -> None:
        start = top + c * K * K * cell
        corner = start + (K * K - H) * cell / 2
        sheet.grid(left, corner, H, H, lambda i, j: colours[c], lambda i, j: str(x[c, i, j]), cell)
        sheet.box(left + w * cell, corner + h * cell, K * cell, K * cell, **OUTLINE)
        middle = start + K * K * cell / 2
        sheet.text(left - 1, middle, f"channel {c}", ha="right")
        sheet.arrow((left + H * cell + 1, middle), (right - 1, middle))
        sheet.text((left + H * cell + right) / 2, middle - 1.5, f"window to column {n}")

    for c in range(C):
        channel(c)

    sheet.text(right + N * cell / 2, 2, f"unrolled: {L} × {N}", weight="bold")
    sheet.grid(
        right, top, L, N, lambda i, j: colours[i // K**2], lambda i, j: str(unrolled[i, j]), cell
    )
    sheet.box(right + n * cell, top, cell, L * cell, **OUTLINE)
    for row, (c, p, q) in enumerate(np.ndindex(C, K, K)):
        words = f"row {row}: c={c}, p={p}, q={q}"
        sheet.text(right + N * cell + 1.2, top + (row + 0.5) * cell, words, ha="left")

    sheet.grid(left, bottom, M, L, lambda i, j: colours[j // K**2], lambda i, j: str(k[i, j]), cell)
    sheet.box(left, bottom + m * cell, L * cell, cell, **OUTLINE)
    for row in range(M):
        sheet.text(left - 1, bottom + (row + 0.5) * cell, f"filter {row}", ha="right")
    sheet.text(left + L * cell / 2, 38.5, f"k: {M} × {L}", weight="bold")

    sheet.grid(right, bottom, M, N, lambda i, j: GREEN, lambda i, j: str(y[i, j]), cell)
    sheet.box(right + n * cell, bottom + m * cell, cell, cell, **OUTLINE)
    sheet.text(right + N * cell / 2, 38.5, f"y: {M} × {N}", weight="bold")
    sheet.arrow((left + L * cell + 0.6, bottom + cell / 2), (right - 0.6, bottom + cell / 2))
    sheet.arrow((right + 1.5 * cell, top + L * cell + 0.5), (right + 1.5 * cell, bottom - 0.5))
    terms = " + ".join(str(term) for term in k[m] * unrolled[:, n] if term)
    sheet.text(right + N * cell + 1.2, bottom + cell / 2, f"{y[m, n]} = {terms}", ha="left")
    return sheet.figure


def tiled_product() -> Figure:
    tile, M, L, N = 4, 3, 10, 16
    steps, step, block = math.ceil(L / tile), 1, 1
    sheet, cell = Sheet(74, 38), 1.6
    side = tile * cell
    left, right, top, bottom = 5.0, 29.0, 4.0, 26.5

    def of_k(m: int, column: int) -> str | None:
        return None if m >= M or column >= L else ORANGE if column // tile == step else GREY

    def of_unrolled(row: int, n: int) -> str | None:
        chosen = (row // tile, n // tile) == (step, block)
        return None if row >= L else PINK if chosen else GREY

    def of_y(m: int, n: int) -> str | None:
        return None if m >= M else GREEN if n // tile == block else GREY

    sheet.grid(left, bottom, tile, steps * tile, of_k, cell=cell)
    sheet.grid(right, top, steps * tile, N, of_unrolled, cell=cell)
    sheet.grid(right, bottom, tile, N, of_y, cell=cell)
    for s in range(steps):
        look = OUTLINE if s == step else {"edgecolor": INK, "linestyle": "--"}
        sheet.box(left + s * side, bottom, side, side, **look)
        sheet.box(right + block * side, top + s * side, side, side, **look)
        sheet.text(left + (s + 0.5) * side, bottom - 1.4, f"step {s}")
        sheet.text(right - 0.8, top + (s + 0.5) * side, f"step {s}", ha="right")
    sheet.box(right + block * side, bottom, side, side, **OUTLINE)
    sheet.text(left + steps * side / 2, 35.2, "k: M × L", weight="bold")
    sheet.text(right + N * cell / 2, 2, "unrolled: L × N", weight="bold")
    sheet.text(right + N * cell / 2, 35.2, "y: M × N", weight="bold")
    sheet.text(2, 6, f"M = {M}, L = {L}, N = {N}\nTILE = {tile}", ha="left", linespacing=1.5)
    key = (
        (ORANGE, "k_tile, in\nshared memory"),
        (PINK, "x_tile, in\nshared memory"),
        (GREEN, "the block's sums,\nin registers"),
        (None, "past the edge:\nzero, or not stored"),
    )
    for row, (colour, words) in enumerate(key):
        sheet.box(56.6, 9 + 5 * row, cell, cell, colour)
        sheet.text(59.2, 9.8 + 5 * row, words, ha="left")
    return sheet.figure


DIAGRAMS = {
    "unrolled-matrix": Plot(
        unrolled_matrix,
        "Each 2 by 2 window of a two-channel 3 by 3 image becomes one column of an 8 by 4 matrix. "
        "Each filter is a row of k. A row of k times a column of the matrix is one output.",
    ),
    "tiled-product": Plot(
        tiled_product,
        "A block computes one tile of y in three steps. At each it loads a tile of k, moving "
        "right, and a tile of the unrolled matrix, moving down. Some tiles overhang the edges.",
    ),
}
