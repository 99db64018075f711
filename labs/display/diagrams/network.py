"""Chapter 1: the data, the network, one convolution by hand, and its arrays in memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from gpulab.catalog.convolution import convolve
from gpulab.display import canvas
from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREEN, GREY, ORANGE, SKY
from gpulab.network import dataset, stages
from gpulab.network.weights import load_weights

EXAMPLES = 2  # of each class
PIXEL = 0.12  # a pixel's side in the drawing of the network
DEPTH = 0.13  # from one map of a stack to the next

SMALL_X = np.array(
    [
        [[1, 0, 2, 1], [0, 1, 3, 2], [2, 1, 0, 1], [1, 2, 1, 0]],
        [[0, 2, 1, 0], [1, 0, 1, 4], [3, 1, 2, 0], [0, 1, 0, 2]],
    ]
)
SMALL_K = np.array([[[2, 1], [0, 3]], [[1, 0], [2, 1]]])


def examples() -> Figure:
    images, labels = dataset.load_test_set(200)
    figure = canvas.figure(1.8)
    grid = figure.subplots(EXAMPLES, len(dataset.CLASSES))
    for label, name in enumerate(dataset.CLASSES):
        grid[0, label].set_title(name, loc="center", fontsize=8.5)
        for axes, image in zip(grid[:, label], images[labels == label], strict=False):
            axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
            axes.set_axis_off()
    return figure


def network() -> Figure:
    weights = load_weights(None)
    image = dataset.enlarge(dataset.load_test_set(1)[0], weights.network.side)
    x1 = image[:, None].astype(np.float64)
    y1 = convolve(x1, weights.conv1.astype(np.float64))
    x2 = stages.activate_and_pool(np, y1)
    y2 = convolve(x2, weights.conv2.astype(np.float64))
    label = int(stages.classify(np, y2, weights)[0])
    hidden, classes = len(weights.dense1_bias), len(weights.dense2_bias)

    sheet, middle, gap, left = Sheet(74, 18.5), 8.6, 7.3, 0.4

    def step(words: str, colour: str | None = None) -> None:
        sheet.arrow((left + 0.5, middle), (left + gap - 0.5, middle))
        if colour:
            sheet.box(left + 0.6, middle - 3.2, gap - 1.2, 2.4, colour, words)
        else:
            sheet.text(left + gap / 2, middle - 0.9, words, va="bottom")

    for maps, name, words, colour in (
        (x1[0], "image", "layer 1", ORANGE),
        (y1[0], "maps", "tanh,\nmax pool", None),
        (x2[0], "pooled", "layer 2", ORANGE),
        (y2[0], "maps", "dense,\ntanh", None),
    ):
        width = _stack(sheet, left, middle, maps)
        sheet.text(left + width / 2, 1.2, name)
        sheet.text(left + width / 2, 16, " × ".join(map(str, maps.shape)))
        left += width
        step(words, colour)
        left += gap
    sheet.box(left, middle - 5, 1, 10, GREY)
    sheet.text(left + 0.5, 16, str(hidden))
    left += 1
    step("dense")
    left += gap
    sheet.grid(left, middle - classes / 2, classes, 1, lambda r, _: GREEN if r == label else None)
    sheet.text(left + 0.5, 1.2, "scores")
    sheet.text(left + 0.5, 16, str(classes))
    name = dataset.CLASSES[label].replace(" ", "\n")
    sheet.text(left + 1.5, middle - classes / 2 + label + 0.5, name, ha="left")
    return sheet.figure


def _stack(sheet: Sheet, left: float, middle: float, maps: NDArray[Any]) -> float:
    """The maps one behind another, with the first one's values. Returns the width taken."""
    side, depth = PIXEL * maps.shape[-1], DEPTH * (len(maps) - 1)
    top = middle - (side - depth) / 2
    for behind in range(1, len(maps)):
        x, y = left + DEPTH * behind, top - DEPTH * behind
        sheet.axes.plot([x, x + side, x + side], [y, y, y + side], color=GREY, linewidth=0.4)
    extent = (left, left + side, top + side, top)
    sheet.axes.imshow(maps[0], cmap="gray", extent=extent, aspect="auto", interpolation="nearest")
    return float(side + depth)


def by_hand() -> Figure:
    x, k, h, w = SMALL_X, SMALL_K, 1, 2
    y = convolve(x[None].astype(np.float64), k[None].astype(np.float64))[0, 0].astype(int)
    K, cell = k.shape[-1], 2.6
    sheet, parts = Sheet(74, 28.5), []

    def numbers(
        left: float,
        middle: float,
        name: str,
        values: NDArray[Any],
        colour: Callable[[int, int], str | None],
    ) -> None:
        rows, columns = values.shape
        top = middle - rows * cell / 2
        sheet.grid(left, top, rows, columns, colour, lambda r, c: str(values[r, c]), cell)
        sheet.text(left + columns * cell / 2, top - 1.2, name)

    def in_window(row: int, column: int) -> str | None:
        return SKY if h <= row < h + K and w <= column < w + K else None

    for c, middle in enumerate((8, 22.5)):
        window = x[c, h : h + K, w : w + K]
        parts.append(int((window * k[c]).sum()))
        products = " + ".join(f"{a}×{b}" for a, b in zip(window.flat, k[c].flat, strict=True))
        numbers(1, middle, f"x, channel {c}", x[c], in_window)
        numbers(16, middle, f"k, channel {c}", k[c], lambda *_: ORANGE)
        sheet.text(24, middle, f"{products} = {parts[-1]}", ha="left")
        sheet.arrow((45, middle), (51, middle + (5.6 if c == 0 else -5.6)))
    sheet.text(52, 15.2, f"{' + '.join(map(str, parts))} = {y[h, w]}")
    sheet.arrow((57.5, 15.2), (62.5, 15.2))
    numbers(63.5, 15.2, "y, one map", y, lambda r, c: GREEN if (r, c) == (h, w) else None)
    sheet.text(63.5 + len(y) * cell / 2, 20.6, f"h = {h}, w = {w}")
    return sheet.figure


def layout() -> Figure:
    shape = B, C, H, W = 2, 2, 2, 3
    chosen = b, c, h, w = 1, 0, 1, 2
    position, size = int(np.ravel_multi_index(chosen, shape)), math.prod(shape)
    sheet, left, cell = Sheet(74, 20.5), 8.5, 2.7
    for top, letter, meaning, count, span in (
        (0.5, "b", "image", B, C * H * W),
        (3.2, "c", "channel", C, H * W),
        (5.9, "h", "row", H, W),
        (8.6, "w", "column", W, 1),
    ):
        sheet.text(left - 1, top + cell / 2, meaning, ha="right")
        for index in range(size // span):
            words = f"{letter} = {index % count}" if span > 1 else str(index % count)
            colour = BLUE if index == position // span else None
            sheet.box(left + index * span * cell, top, span * cell, cell, colour, words)
    sheet.text(left - 1, 12.4 + cell / 2, "position", ha="right")
    sheet.grid(
        left,
        12.4,
        1,
        size,
        lambda _, i: GREEN if i == position else GREY,
        lambda _, i: str(i),
        cell,
    )
    sheet.text(
        left + size * cell / 2,
        18,
        f"With C = {C}, H = {H} and W = {W}, x[{b}, {c}, {h}, {w}] is at "
        f"(({b} × {C} + {c}) × {H} + {h}) × {W} + {w} = {position}",
    )
    return sheet.figure


DIAGRAMS = {
    "test-images": Plot(examples, "Two Fashion-MNIST test images from each of the ten classes."),
    "network": Plot(
        network,
        "An image of an ankle boot passes through a convolution, tanh and pooling, a second "
        "convolution and two dense layers, and comes out as ten scores.",
    ),
    "convolution-by-hand": Plot(
        by_hand,
        "A 2 by 2 window in each of two input channels is multiplied by that channel's weights, "
        "and all the products are added to give one output.",
    ),
    "nchw": Plot(
        layout,
        "A four-dimensional array as one row of memory: images hold channels, channels hold rows, "
        "and rows hold columns.",
    ),
}
