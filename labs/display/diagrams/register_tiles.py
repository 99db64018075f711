"""Chapter 7: a register tile, and how the two tuned kernels divide their work."""

import numpy as np
from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREEN, GREY, ORANGE, PINK
from gpulab.machine.gpu import WARP
from gpulab.network.architecture import FALL_2019

PIXELS = 2  # that a thread of conv_pixels computes
MAPS = 4  # that a warp of conv_rows computes


def register_tile() -> Figure:
    inputs, weights = np.array([3, 1, 4, 1, 5, 2]), np.array([[1, 0, 2], [2, 1, 1]])
    sums = np.array([np.correlate(inputs, row) for row in weights])
    (maps, pixels), K = sums.shape, weights.shape[1]
    sheet, cell, left = Sheet(40, 14.5), 2, 13

    sheet.text(left, 0.9, f"{inputs.size} inputs, each loaded once", ha="left")
    sheet.grid(left, 1.7, 1, inputs.size, lambda r, c: BLUE, lambda r, c: str(inputs[c]), cell)
    sheet.text(4, 6.2, f"{weights.size} weights, likewise", ha="left")
    sheet.grid(4, 7, maps, K, lambda r, c: ORANGE, lambda r, c: str(weights[r, c]), cell)
    sheet.grid(left, 7, maps, pixels, lambda r, c: GREEN, lambda r, c: str(sums[r, c]), cell)
    sheet.text(left, 11.8, f"{sums.size} sums, in registers", ha="left")
    for m in range(maps):
        sheet.text(3.5, 8 + cell * m, f"map {m}", ha="right")

    m, w = 0, 1  # the sum that is spelt out
    sheet.box(left + cell * w, 1.7, cell * K, cell, linewidth=2)
    sheet.box(4, 7 + cell * m, cell * K, cell, linewidth=2)
    sheet.box(left + cell * w, 7 + cell * m, cell, cell, linewidth=2)
    sheet.arrow((left + cell * (w + 0.5), 3.9), (left + cell * (w + 0.5), 6.8))
    sheet.arrow((4.2 + cell * K, 8), (left - 0.2, 8))
    terms = " + ".join(f"{inputs[w + q]}×{weights[m, q]}" for q in range(K))
    sheet.text(left + cell * (w + 1), 5.3, f"{terms} = {sums[m, w]}", ha="left")

    products = sums.size * K
    sheet.text(25, 7.6, f"{products} multiply-adds need", ha="left", weight="bold")
    sheet.text(25, 9, f"{2 * products} loads in {sums.size} separate threads,", ha="left")
    sheet.text(25, 10.4, f"{inputs.size + weights.size} loads in one thread.", ha="left")
    return sheet.figure


def pixel_tiles() -> Figure:
    layer, colours = FALL_2019.layers[0], (BLUE, ORANGE, GREEN, PINK)
    K, span = layer.K, PIXELS + layer.K - 1
    sheet = Sheet(40, 17.5)

    sheet.text(1, 1, "x: the corner of one image", ha="left", weight="bold")
    sheet.grid(1, 4, K + 3, 13, lambda r, c: BLUE if r < K and c < span else None)
    sheet.box(1 + PIXELS, 4, span, K, edgecolor=ORANGE, linewidth=2)
    sheet.text(1, 3.2, f"thread 0 loads {K} rows of {span}", ha="left")
    sheet.text(1, 13.6, f"thread 1's patch (outlined)\nlies {PIXELS} pixels further on", ha="left")
    sheet.arrow((14.8, 8), (18, 8))

    left, wide = 22.5, 2
    sheet.text(19, 1, "y: the first pixels of every map", ha="left", weight="bold")
    sheet.text(left - 0.5, 2.9, "thread", ha="right")
    for t, colour in enumerate(colours):
        x = left + t * PIXELS * wide
        sheet.text(x + PIXELS * wide / 2, 2.9, str(t))
        for m in range(layer.M):
            for i in range(PIXELS):
                sheet.box(x + i * wide, 3.6 + m, wide, 1, colour, linewidth=0.3)
        sheet.box(x, 3.6, PIXELS * wide, layer.M, linewidth=1.2)
    for m in (0, 1, layer.M - 1):
        sheet.text(left - 0.5, 4.1 + m, f"map {m}", ha="right")
    sheet.text(left - 2, 9.5, "⋮")
    tile = f"{PIXELS} pixels × {layer.M} maps = {PIXELS * layer.M} sums a thread"
    sheet.text(left + len(colours) * PIXELS * wide / 2, 16.5, tile)
    return sheet.figure


def row_tiles() -> Figure:
    layer, warp, h, cell = FALL_2019.layers[1], 1, 9, 0.3
    sheet, warps = Sheet(40, 22), layer.M // MAPS

    sheet.text(1, 0.9, f"One block computes one image: {warps} warps", ha="left", weight="bold")
    for i in range(warps):
        words = f"warp {i}\nmaps {MAPS * i} to {MAPS * i + MAPS - 1}"
        sheet.box(1 + 38 / warps * i, 1.9, 38 / warps, 2.6, GREEN if i == warp else None, words)

    top = 8.6
    sheet.text(1, 6.1, f"Lane {h} of warp {warp}", ha="left", weight="bold")
    sheet.text(1, top - 0.8, "x: one channel", ha="left")
    _rows(sheet, 1, top, layer.H, layer.W, cell, range(h, h + layer.K), BLUE)
    reads = f"reads rows {h} to {h + layer.K - 1},\n{layer.W} inputs each"
    sheet.text(1, top + cell * layer.H + 0.6, reads, ha="left", va="top")
    middle = top + cell * (h + 0.5)
    sheet.arrow((11.5, middle), (14.4, middle))

    left, narrow = 15, 5.4
    for i in range(MAPS):
        x = left + i * (narrow + 0.8)
        sheet.text(x, top - 0.8, f"y: map {warp * MAPS + i}", ha="left")
        _rows(sheet, x, top, layer.H_out, narrow / cell, cell, range(h, h + 1), GREEN)
    spare, bottom = WARP - layer.H_out, top + cell * layer.H_out
    words = f"lanes {layer.H_out} to {WARP - 1} have no row of their own"
    sheet.box(left, bottom + 0.2, 24, cell * spare + 0.2, GREY, words, linewidth=0)
    keeps = f"keeps row {h} of {MAPS} maps in registers:\n"
    keeps += f"{layer.W_out} pixels × {MAPS} maps = {layer.W_out * MAPS} sums"
    sheet.text(left, top + cell * layer.H + 0.6, keeps, ha="left", va="top")
    return sheet.figure


def _rows(
    sheet: Sheet, x: float, y: float, rows: int, width: float, cell: float, own: range, colour: str
) -> None:
    for row in range(rows):
        sheet.box(x, y + cell * row, cell * width, cell, linewidth=0.2)
    sheet.box(x, y + cell * own.start, cell * width, cell * len(own), colour, alpha=0.8)
    sheet.box(x, y, cell * width, cell * rows)


DIAGRAMS = {
    "register-tile": Plot(
        register_tile,
        "Six inputs and two filters of three weights give a tile of two by four sums. Its 24 "
        "multiply-adds take 12 loads in one thread, and 48 in eight separate threads.",
    ),
    "pixel-tiles": Plot(
        pixel_tiles,
        "Layer 1. A thread loads five rows of six inputs and computes two neighbouring pixels of "
        "all twelve maps. The next thread takes the next two pixels.",
    ),
    "row-tiles": Plot(
        row_tiles,
        "Layer 2. A block of six warps computes one image, a warp four maps, and a lane one row of "
        "those four maps from five rows of each input channel. Three lanes have no row.",
    ),
}
