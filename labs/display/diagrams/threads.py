"""Chapter 2: the GPU, the threads of a launch, and the output that each thread computes."""

import math

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Point, Sheet
from gpulab.display.palette import GREEN, GREY, INK, ORANGE, SKY
from gpulab.machine.gpu import WARP
from gpulab.network.architecture import FALL_2019

BLOCK = 16  # threads along each side
WARP_ROWS = WARP // BLOCK


def hardware() -> Figure:
    sheet = Sheet(74, 23.5)
    sheet.text(8.5, 1.2, "Host", weight="bold")
    sheet.box(0.5, 2.7, 16, 20.3)
    sheet.box(2, 4.2, 13, 10.5, GREY, "CPU\n\nlaunches kernels")
    sheet.box(2, 18, 13, 3.5, GREY, "host memory")
    sheet.arrow((8.5, 15), (8.5, 17.7), arrowstyle="<->")
    for y, words, style in ((9.5, "launches", "->"), (19.7, "copies", "<->")):
        sheet.arrow((17, y), (25, y), arrowstyle=style)
        sheet.text(21, y - 1.3, words)

    sheet.text(49.5, 1.2, "Device", weight="bold")
    sheet.box(25.5, 2.7, 48, 20.3)
    for left in (27, 41, 59):
        sheet.box(left, 4.2, 13, 10.5)
        sheet.text(left + 6.5, 5.6, "SM")
        for row in range(2):
            for column in range(2):
                sheet.box(left + 0.7 + 6 * column, 7.2 + 3.6 * row, 5.6, 3.2, ORANGE, "block")
        sheet.arrow((left + 6.5, 15), (left + 6.5, 17.7), arrowstyle="<->")
    sheet.text(56.5, 9.5, "· · ·")
    sheet.box(27, 18, 45, 3.5, GREY, "global memory: x, k and y")
    return sheet.figure


def hierarchy() -> Figure:
    sheet, top, cell, warp = Sheet(74, 24), 5.0, 1.1, 2
    side = BLOCK * cell
    sheet.text(9, 2, "A grid of blocks\nblockIdx says which")
    sheet.grid(1, top + 2.8, 3, 4, lambda r, c: ORANGE if (r, c) == (1, 3) else None, cell=4)
    _magnify(sheet, (17, top + 6.8), 4, (23, top), side)

    sheet.text(23 + side / 2, 2, f"A block of {BLOCK} × {BLOCK} threads\nthreadIdx says which")
    sheet.grid(
        23, top, BLOCK, BLOCK, lambda r, _: SKY if r // WARP_ROWS == warp else ORANGE, cell=cell
    )
    _outline_warps(sheet, 23, top, cell)

    left, middle, lane = 47, top + (warp + 0.5) * WARP_ROWS * cell, 26 / WARP
    _magnify(sheet, (23 + side, middle - cell), 2 * cell, (left, middle - 1.3), 2.6)
    sheet.text(60, 2, f"A warp of {WARP} threads\none instruction serves them all")
    for index in range(WARP):
        sheet.box(left + index * lane, middle - 1.3, lane, 2.6, SKY, linewidth=0.4)
    for row in range(WARP_ROWS):
        start, end = left + row * BLOCK * lane, left + (row + 1) * BLOCK * lane
        sheet.arrow((start + 0.2, middle + 2.4), (end - 0.2, middle + 2.4), arrowstyle="<->")
        words = (
            f"lanes {row * BLOCK} to {(row + 1) * BLOCK - 1}\n"
            f"x = 0 to {BLOCK - 1}\ny = {warp * WARP_ROWS + row}"
        )
        sheet.text((start + end) / 2, middle + 3.5, words, va="top", linespacing=1.5)
    return sheet.figure


def mapping() -> Figure:
    side, tile, thread_x, thread_y = FALL_2019.layers[0].W_out, 9, 1, 5
    across = math.ceil(side / BLOCK)
    tile_row, tile_column = divmod(tile, across)
    h, w = tile_row * BLOCK + thread_y, tile_column * BLOCK + thread_x
    sheet, top, extent = Sheet(74, 31), 4.5, 22.0
    step, cell = extent / across, extent / BLOCK

    sheet.text(1 + extent / 2, 1.9, f"One {side} × {side} output map\nunder {across**2} tiles")
    sheet.box(1, top, side * step / BLOCK, side * step / BLOCK, ORANGE, linewidth=0)
    sheet.grid(1, top, across, across, words=lambda r, c: str(r * across + c), cell=step)
    sheet.box(1 + tile_column * step, top + tile_row * step, step, step, linewidth=1.6)
    _magnify(sheet, (1 + extent, top + tile_row * step), step, (27, top), extent)

    def colour(row: int, column: int) -> str | None:
        if (row, column) == (thread_y, thread_x):
            return GREEN
        inside = tile_row * BLOCK + row < side and tile_column * BLOCK + column < side
        return ORANGE if inside else None

    warps = BLOCK // WARP_ROWS
    sheet.text(27 + extent / 2, 1.9, f"The block of tile {tile}:\n{warps} warps, outlined")
    sheet.grid(27, top, BLOCK, BLOCK, colour, cell=cell)
    _outline_warps(sheet, 27, top, cell)
    y = top + (thread_y + 0.5) * cell
    sheet.arrow((51, y), (27 + (thread_x + 1) * cell, y))
    lines = (
        f"threadIdx.x = {thread_x}",
        f"threadIdx.y = {thread_y}",
        "",
        f"tile row = {tile} / {across} = {tile_row}",
        f"tile column = {tile} % {across} = {tile_column}",
        "",
        f"h = {tile_row} × {BLOCK} + {thread_y} = {h}",
        f"w = {tile_column} × {BLOCK} + {thread_x} = {w}",
    )
    for number, line in enumerate(lines):
        sheet.text(52, y + 1.8 * (number - 0.5), line, ha="left")
    for left, fill, words in ((27.0, ORANGE, "has an output"), (41.0, None, "idle")):
        sheet.box(left, 28.2, cell, cell, fill, linewidth=0.5)
        sheet.text(left + 2.2, 28.2 + cell / 2, words, ha="left")
    return sheet.figure


def _outline_warps(sheet: Sheet, left: float, top: float, cell: float) -> None:
    for row in range(0, BLOCK, WARP_ROWS):
        sheet.box(left, top + row * cell, BLOCK * cell, WARP_ROWS * cell, linewidth=1)


def _magnify(sheet: Sheet, small: Point, height: float, large: Point, new_height: float) -> None:
    """Dotted lines from a part's right edge to the left edge of its enlargement."""
    for end in (0, 1):
        ys = (small[1] + end * height, large[1] + end * new_height)
        sheet.axes.plot((small[0], large[0]), ys, ":", color=to_rgba(INK, 0.7), linewidth=0.9)


DIAGRAMS = {
    "host-and-device": Plot(
        hardware,
        "The host launches kernels on the device and copies data to it. The device has many SMs, "
        "each holding several blocks, and one global memory that they all reach.",
    ),
    "grid-block-warp": Plot(
        hierarchy,
        "A grid is made of blocks and a block of threads. Each two rows of a 16 by 16 block are "
        "one warp of 32 threads.",
    ),
    "threads-to-outputs": Plot(
        mapping,
        "Five by five tiles cover a 66 by 66 map and hang over its right and bottom edges. In a "
        "block at the right edge, only the first two columns of threads have an output.",
    ),
}
