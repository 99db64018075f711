"""Matplotlib figures as inline SVG that takes its ink from the page, light or dark."""

import io
import re
from collections.abc import Callable
from html import escape
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.display.palette import INK

WIDTH = 7.4  # inches: the book's column
SMALLEST = 0.8  # on a narrow screen a figure shrinks this far, then scrolls
INKED = "text.color axes.labelcolor axes.edgecolor xtick.color ytick.color grid.color lines.color"
STYLE: dict[Any, Any] = dict.fromkeys([*INKED.split(), "patch.edgecolor", "hatch.color"], INK) | {
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.alpha": 0.15,
    "legend.frameon": False,
}


def figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def axes(height: float) -> tuple[Figure, Axes]:
    made = figure(height)
    return made, made.add_subplot()


def plain_log_ticks(axis: Any) -> None:
    """0.1, 1, 10 and 1,000 in place of powers of ten."""
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_formatter(lambda value, _: "")


def to_svg(draw: Callable[[], Figure], alt: str) -> str:
    text = io.StringIO()
    # The salt keeps clip paths' ids apart on a page, and the same from build to build.
    with matplotlib.rc_context(STYLE | {"svg.hashsalt": alt}):
        drawn = draw()
        drawn.savefig(text, format="svg", transparent=True, dpi=144)
    svg = text.getvalue()
    svg = re.sub(r"<(style|metadata)\b.*?</\1>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'<g id="\w+_\d+">', "<g>", svg).replace(INK, "currentColor")
    width, height = drawn.get_size_inches()
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(alt)}" '
        f'viewBox="0 0 {72 * width:g} {72 * height:g}" stroke-linejoin="round" '
        f'style="max-width:{100 * width:.0f}px;min-width:{100 * width * SMALLEST:.0f}px">'
    )
    return opening + re.sub(r"\s*\n\s*", " ", svg[svg.index(">") + 1 :])
