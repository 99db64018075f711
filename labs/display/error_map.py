"""A picture of where an output is wrong."""

from functools import partial
from typing import TYPE_CHECKING, Any

from gpulab.display import palette
from gpulab.display.blocks import Plot
from gpulab.worker.verify.description import RIGHT, UNWRITTEN, WRONG

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STATES = {
    RIGHT: ("right", "#8a8a8a40"),
    WRONG: ("wrong", palette.RED),
    UNWRITTEN: ("never written", palette.SKY),
}
TEXT_SIDE = 34  # characters


def error_map(data: dict[str, Any]) -> Plot:
    where = f"map {data['map']} of image {data['image']}"
    return Plot(
        partial(_draw, data), f"The wrong and unwritten pixels of {where}.", _text(data, where)
    )


def _text(data: dict[str, Any], where: str) -> str:
    pixels = data["pixels"]
    step = -(-max(len(pixels), len(pixels[0])) // TEXT_SIDE)

    def worst(top: int, left: int) -> str:
        square = "".join(row[left : left + step] for row in pixels[top : top + step])
        return next(state for state in (WRONG, UNWRITTEN, RIGHT) if state in square)

    rows = [
        " ".join(worst(top, left) for left in range(0, len(pixels[0]), step))
        for top in range(0, len(pixels), step)
    ]
    key = ", ".join(f"{state} {name}" for state, (name, _) in STATES.items())
    scale = f"; each mark is {step} x {step} pixels" * (step > 1)
    return "\n".join([f"In {where} ({key}{scale}):", *rows])


def _draw(data: dict[str, Any]) -> "Figure":
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    from gpulab.display import canvas

    figure = canvas.figure(2.9)
    left, right = figure.subplots(1, 2)
    for axes, rows in ((left, data["pixels"]), (right, data["maps"])):
        colours = [[to_rgba(STATES[state][1]) for state in row] for row in rows]
        axes.imshow(colours, interpolation="nearest", aspect="equal" if axes is left else "auto")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    left.set(title=f"Map {data['map']} of image {data['image']}", xlabel="column", ylabel="row")
    right.set(title="Maps with any fault", xlabel="map", ylabel="image")
    right.set_yticks(range(len(data["images"])), [str(image) for image in data["images"]])
    handles = [Patch(facecolor=colour, label=name) for name, colour in STATES.values()]
    figure.legend(handles=handles, loc="outside right center")
    return figure
