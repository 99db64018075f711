"""A drawing surface for diagrams: x runs right, y runs down, and a unit is the same on both."""

from collections.abc import Callable
from typing import Any

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gpulab.display import canvas
from gpulab.display.palette import INK

Point = tuple[float, float]
TINT = 0.4  # fills are translucent, so that ink reads on them in both themes


class Sheet:
    """`width` units span the book's column."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(canvas.WIDTH, canvas.WIDTH * height / width))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(self, x: float, y: float, words: str, **style: Any) -> None:
        self.axes.text(x, y, words, **{"ha": "center", "va": "center", **style})

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        colour: str | None = None,
        words: str = "",
        **style: Any,
    ) -> None:
        """(x, y) is the top left corner. `style` is Matplotlib's for a patch."""
        fill = to_rgba(colour, TINT) if colour else "none"
        look = {"facecolor": fill, "edgecolor": to_rgba(INK, 0.7), "linewidth": 0.8, **style}
        self.axes.add_patch(Rectangle((x, y), width, height, **look))
        if words:
            self.text(x + width / 2, y + height / 2, words)

    def grid(
        self,
        x: float,
        y: float,
        rows: int,
        columns: int,
        colour: Callable[[int, int], str | None] = lambda row, column: None,
        words: Callable[[int, int], str] = lambda row, column: "",
        cell: float = 1.0,
    ) -> None:
        faint: dict[str, Any] = {"edgecolor": to_rgba(INK, 0.35), "linewidth": 0.5}
        for row in range(rows):
            for column in range(columns):
                corner = (x + column * cell, y + row * cell)
                self.box(*corner, cell, cell, colour(row, column), words(row, column), **faint)

    def arrow(self, start: Point, end: Point, **style: Any) -> None:
        look = {"arrowstyle": "->", "color": INK, "shrinkA": 0, "shrinkB": 0, **style}
        self.axes.annotate("", end, start, arrowprops=look)
