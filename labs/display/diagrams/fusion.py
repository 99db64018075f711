"""Chapter 10's figures: the arrays that fusion removes, and copies under kernels."""

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREY, ORANGE

CHUNKS, COPY, COMPUTE = 4, 2, 3  # the worked example, in units of time


def fused_stages() -> Figure:
    sheet, width, height, step = Sheet(74, 26), 8.6, 3.2, 7.7

    def chain(y: float, title: str, kernels: list[tuple[str, int, int]], arrays: list[str]) -> None:
        """Each kernel reads one array and writes another; both are given by their places."""
        sheet.text(1, y, title, ha="left", weight="bold")
        for place, name in enumerate(arrays):
            if name:
                sheet.box(1 + 2 * place * step, y + 7, width + 1.6, height, GREY, name)
        for name, first, last in kernels:
            left, right = 1 + (2 * first + 1) * step, 2.6 + (2 * last - 1) * step + width
            sheet.box(left, y + 1.8, right - left, height, BLUE, name)
            sheet.arrow((left - 2, y + 7), (left + 1.5, y + 1.8 + height))
            sheet.arrow((right - 1.5, y + 1.8 + height), (right + 2, y + 7))

    stages = [("to float", 0, 1), ("convolve", 1, 2), ("tanh", 2, 3), ("pool", 3, 4)]
    chain(1.4, "Four kernels", stages, ["bytes", "floats", "maps", "maps", "pooled"])
    chain(14.8, "One kernel", [("all four, in registers", 0, 4)], ["bytes", "", "", "", "pooled"])
    return sheet.figure


def overlap() -> Figure:
    sheet, left, unit, height = Sheet(74, 27), 13.0, 3.0, 3.2

    def bar(y: float, start: float, length: float, colour: str, chunk: int) -> None:
        sheet.box(left + start * unit, y, length * unit, height, colour, str(chunk))

    sheet.text(1, 1.4, "One stream", ha="left", weight="bold")
    sheet.text(1, 13.2, "Two streams, two buffers", ha="left", weight="bold")
    for y, name in ((3, "copies"), (7, "kernels"), (15, "copies"), (21, "kernels")):
        sheet.text(1, y + height / 2, name, ha="left")
    copied, computed = 0, [0, 0]
    for chunk in range(CHUNKS):
        bar(3, chunk * (COPY + COMPUTE), COPY, ORANGE, chunk)
        bar(7, chunk * (COPY + COMPUTE) + COPY, COMPUTE, BLUE, chunk)
        start = max(copied, computed[-2])
        if start > copied:
            sheet.arrow((left + start * unit, 21), (left + start * unit, 15 + height), ls="--")
        copied = start + COPY
        begun = max(copied, computed[-1])
        computed.append(begun + COMPUTE)
        bar(15, start, COPY, ORANGE, chunk)
        bar(21, begun, COMPUTE, BLUE, chunk)
        sheet.arrow((left + copied * unit - 1.5, 15 + height), (left + begun * unit + 1.5, 21))
    sheet.text(58, 16.6, "solid: it has arrived", ha="left")
    sheet.text(58, 19.4, "dashed: a buffer is free", ha="left")
    sheet.text(73, 25.6, "time →", ha="right")
    return sheet.figure


DIAGRAMS = {
    "fused-stages": Plot(
        fused_stages,
        "Four kernels, which convert, convolve, apply tanh and pool, pass three arrays to each "
        "other through global memory. One fused kernel reads the bytes and writes the pooled maps.",
    ),
    "overlap": Plot(
        overlap,
        f"{CHUNKS} chunks, each {COPY} units to copy and {COMPUTE} to compute. On one stream they "
        f"take {CHUNKS * (COPY + COMPUTE)} units. On two, each copy but the first runs under the "
        f"previous chunk's kernels, and they take {COPY + CHUNKS * COMPUTE}.",
    ),
}
