"""Chapter 9's figures: the bits of each format, a warp's fragments, and the rolling sums."""

from collections.abc import Callable

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import GREEN, GREY, ORANGE, SKY

BITS = {"float32": (8, 23), "TF32": (8, 10), "bfloat16": (8, 7), "fp16": (5, 10)}
LANE = 6
G, T = LANE // 4, LANE % 4
K, ROWS = 3, 6  # of the worked example


def formats() -> Figure:
    sheet, cell, left = Sheet(74, 19), 1.9, 10.0
    point = left + 9 * cell
    sheet.text(point - 4.5 * cell, 1.4, "sign, exponent: the range")
    sheet.text(point + 11.5 * cell, 1.4, "fraction: the precision")
    for row, (name, (exponent, fraction)) in enumerate(BITS.items()):
        y = 3.2 + row * 3.9
        sheet.text(1, y + 1.4, name, ha="left", weight="bold")
        sheet.box(point - (exponent + 1) * cell, y, cell, 2.8, GREY, "±")
        sheet.box(point - exponent * cell, y, exponent * cell, 2.8, ORANGE, f"{exponent} bits")
        sheet.box(point, y, fraction * cell, 2.8, SKY, f"{fraction} bits")
    return sheet.figure


def fragments() -> Figure:
    sheet, cell, top = Sheet(74, 37), 1.85, 5.6

    def matrix(
        left: float, columns: int, title: str, colour: str, held: Callable[[int, int], int | None]
    ) -> None:
        sheet.text(left + columns * cell / 2, 2.6, title)
        sheet.grid(
            left,
            top,
            16,
            columns,
            lambda row, column: None if held(row, column) is None else colour,
            lambda row, column: "" if held(row, column) is None else str(held(row, column)),
            cell,
        )

    def in_a(row: int, column: int) -> int | None:
        return row // 8 + column // 8 * 2 if row % 8 == G and column % 8 // 2 == T else None

    def in_b(row: int, column: int) -> int | None:
        return row // 8 if column == G and row % 8 // 2 == T else None

    def in_d(row: int, column: int) -> int | None:
        return row // 8 * 2 + column % 2 if row % 8 == G and column // 2 == T else None

    matrix(1, 8, "d\n16 pixels × 8 maps", GREEN, in_d)
    matrix(22.5, 16, "a\n16 pixels × 16 terms", SKY, in_a)
    matrix(58, 8, "b\n16 terms × 8 maps", ORANGE, in_b)
    for x, sign in ((19.1, "+="), (55, "×")):
        sheet.text(x, top + 8 * cell, sign, size=14)
    return sheet.figure


def rolling_sums() -> Figure:
    sheet, left, width, height = Sheet(74, 22), 14.0, 9.8, 3.6
    sheet.text(left + ROWS * width / 2, 1.4, "the row of x that the warp has just loaded")
    for r in range(ROWS):
        sheet.text(left + (r + 0.5) * width, 4.0, f"r = {r}", weight="bold")
    for h in range(ROWS - K + 1):
        y = 6 + h * (height + 0.3)
        sheet.text(1, y + height / 2, f"sums of row {h}", ha="left")
        for p in range(K):
            colour, words = (GREEN, f"p = {p}, done") if p == K - 1 else (SKY, f"p = {p}")
            sheet.box(left + (h + p) * width, y, width, height, colour, words)
    return sheet.figure


DIAGRAMS = {
    "number-formats": Plot(
        formats,
        "The bits of four formats, aligned at the binary point. "
        + " ".join(f"{n} has {e} of exponent and {f} of fraction." for n, (e, f) in BITS.items()),
    ),
    "fragments": Plot(
        fragments,
        f"The elements that lane {LANE} holds in d += a × b. In a, columns {2 * T}, {2 * T + 1}, "
        f"{2 * T + 8} and {2 * T + 9} of rows {G} and {G + 8}. In b, the same four rows of column "
        f"{G}. In d, columns {2 * T} and {2 * T + 1} of rows {G} and {G + 8}.",
    ),
    "rolling-sums": Plot(
        rolling_sums,
        f"With K = {K}, each row r of x is multiplied by all {K} filter rows p, and added to the "
        f"sums of output row r - p. At most {K} rows of sums are under way at once.",
    ),
}
