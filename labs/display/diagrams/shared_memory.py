"""Chapter 3's figures: where values live, a tile with its halo, and the two barriers."""

from typing import Any

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREEN, GREY, INK, ORANGE, RED, SKY

TILE, K = 4, 3  # of the worked example
SIDE = TILE + K - 1


def memory_hierarchy() -> Figure:
    sheet = Sheet(74, 31)
    for left in (1, 27):
        sheet.box(left, 1, 24, 15.5, linestyle="--")
        sheet.text(left + 1, 2.6, "One SM", ha="left", weight="bold")
        sheet.box(left + 1, 4.2, 22, 3.4, GREEN, "registers")
        for offset, colour, words in (
            (1, SKY, "shared\nmemory"),
            (8.5, GREY, "L1\ncache"),
            (16, BLUE, "constant\ncache"),
        ):
            sheet.box(left + offset, 10.3, 7, 5.2, colour, words)
            middle, heads = left + offset + 3.5, "->" if "constant" in words else "<->"
            sheet.arrow((middle, 10.3), (middle, 7.6), arrowstyle=heads)
            if "cache" in words:
                sheet.arrow((middle, 19.5), (middle, 15.5), arrowstyle=heads)
    sheet.box(1, 19.5, 50, 3.6, GREY, "L2 cache")
    sheet.arrow((26, 26), (26, 23.1), arrowstyle="<->")
    sheet.box(1, 26, 50, 4.4, ORANGE, "global memory: x, k and y")
    for y, words in (
        (5.9, "Private to a thread.\nNo wait."),
        (12.9, "Kilobytes, on each SM.\nTens of cycles away."),
        (21.3, "Megabytes, for all SMs.\nA few hundred cycles."),
        (28.2, "Gigabytes, off the chip.\nHundreds more."),
    ):
        sheet.text(53, y, words, ha="left")
    return sheet.figure


def _uses(index: int) -> int:
    """How many of a tile's windows cover this row, or column, of its patch."""
    return sum(start <= index < start + K for start in range(TILE))


def tile_and_halo() -> Figure:
    sheet, cell, top = Sheet(74, 27), 2.8, 4.5
    outline: dict[str, Any] = {"edgecolor": INK, "linewidth": 2}
    ty, tx = TILE - 1, TILE - 1

    def part(row: int, column: int) -> str:
        return SKY if row < TILE and column < TILE else ORANGE

    sheet.text(2 + cell * SIDE / 2, 2.2, f"Patch of x: {SIDE} × {SIDE}", weight="bold")
    sheet.grid(2, top, SIDE, SIDE, part, cell=cell)
    sheet.box(2 + tx * cell, top + ty * cell, K * cell, K * cell, **outline)
    sheet.text(2 + cell * TILE / 2, top + cell * 1.5, "under\nthe tile")
    sheet.text(2 + cell * 1.5, top + cell * (TILE + 0.5), "halo")
    sheet.text(2 + cell * SIDE / 2, 24, f"The halo is K − 1 = {K - 1}\nrows and columns.")

    sheet.text(29 + cell * TILE / 2, 2.2, f"Tile of y: {TILE} × {TILE}", weight="bold")
    sheet.grid(29, top, TILE, TILE, lambda row, column: GREEN, cell=cell)
    sheet.box(29 + tx * cell, top + ty * cell, cell, cell, **outline)
    sheet.arrow(
        (2 + SIDE * cell, top + (SIDE - 1) * cell),
        (29 + (tx + 0.5) * cell, top + TILE * cell),
        connectionstyle="angle,angleA=0,angleB=90,rad=8",
    )
    sheet.text(29 + cell * TILE / 2, 24, f"One thread for each output;\nits window is {K} × {K}.")

    sheet.text(53 + cell * SIDE / 2, 2.2, "Reads of each input", weight="bold")
    sheet.grid(53, top, SIDE, SIDE, part, lambda r, c: str(_uses(r) * _uses(c)), cell)
    reads = sum(map(_uses, range(SIDE))) ** 2
    sheet.text(53 + cell * SIDE / 2, 24, f"{reads} reads of\nonly {SIDE**2} values.")
    return sheet.figure


def two_barriers() -> Figure:
    sheet, left, height = Sheet(74, 23), 8.0, 3.2
    rows = (5.5, 9.7, 13.9)
    for warp, y in enumerate(rows):
        sheet.text(0.5, y + height / 2, f"warp {warp}", ha="left")
    phases = (  # each warp's length of time, in no particular unit
        ("write channel 0", ORANGE, (13, 19, 15)),
        ("read channel 0", SKY, (17, 13, 22)),
        ("write channel 1", ORANGE, (19, 14, 16)),
    )
    barriers = (
        ("Barrier 1", "Without it, warp 0 reads values\nthat warp 1 has not yet written."),
        ("Barrier 2", "Without it, warp 1 overwrites values\nthat warp 2 is still reading."),
    )
    for number, (words, colour, lengths) in enumerate(phases):
        end = left + max(lengths)
        for y, length in zip(rows, lengths, strict=True):
            sheet.box(left, y, length, height, colour, words)
            if number < len(barriers) and left + length < end:
                sheet.text((left + length + end) / 2, y + height / 2, "wait", style="italic")
        if number < len(barriers):
            name, hazard = barriers[number]
            sheet.box(end, 4, 0.6, 14.6, facecolor=RED, linewidth=0)
            sheet.text(end + 0.3, 2.5, name, weight="bold")
            sheet.text(end + (-3, 4)[number], 21, hazard)
        left = end + 0.6
    sheet.text(8, 2.5, "time", ha="left")
    sheet.arrow((12, 2.5), (18, 2.5))
    return sheet.figure


DIAGRAMS = {
    "memory-hierarchy": Plot(
        memory_hierarchy,
        "Each SM has registers, shared memory, an L1 cache and a constant cache. All SMs share "
        "the L2 cache, and behind it global memory. Each level down is larger and slower.",
    ),
    "tile-and-halo": Plot(
        tile_and_halo,
        f"A {TILE} by {TILE} tile of outputs with a {K} by {K} filter needs a {SIDE} by {SIDE} "
        "patch of inputs: those under the tile, and a halo to the right and below. Inputs in the "
        f"middle of the patch are read {K * K} times, those at its corners once.",
    ),
    "two-barriers": Plot(
        two_barriers,
        "Three warps write a patch, read it, and write the next, each at its own pace. Barrier 1 "
        "holds readers until all have written. Barrier 2 holds writers until all have read.",
    ),
}
