"""Speed-up and efficiency as measured, and as projected."""

from typing import TYPE_CHECKING, Any

from gpulab.display import palette
from gpulab.display.blocks import Plot
from gpulab.display.scaling.machine import Machine, version
from gpulab.measure.scaling import Curve
from gpulab.measure.scaling_model import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PROJECTED = 128
COLOURS = {"batch": palette.colour("rnn-batch"), "units": palette.colour("lstm-units")}
MARKS: dict[str, dict[str, Any]] = {
    "threads": {"marker": "o"},
    "ranks": {"marker": "s", "markerfacecolor": "none", "markersize": 8},
}
IDEAL: dict[str, Any] = {"color": palette.INK, "linewidth": 0.8, "alpha": 0.6, "label": "Ideal"}


def measured(machine: Machine, height: float = 4.6) -> Plot:
    def draw() -> "Figure":
        from gpulab.display import canvas

        figure = canvas.figure(height)
        grid = figure.subplots(2, len(machine.cases), sharex=True, sharey="row", squeeze=False)
        for (upper, lower), case in zip(grid.T, machine.cases, strict=True):
            upper.plot([1, machine.most], [1, machine.most], **IDEAL)
            lower.plot([1, machine.most], [100, 100], **IDEAL)
            for curve in (curve for curve in machine.curves if curve.case == case):
                counts = list(curve.seconds)
                gains = [machine.speed_up(curve, count) for count in counts]
                style = _style(curve) | {"linestyle": "-" if curve.means == "threads" else ":"}
                upper.plot(counts, gains, **style)
                lower.plot(
                    counts, [100 * g / n for g, n in zip(gains, counts, strict=True)], **style
                )
            upper.set_title(case)
            lower.set_xlabel("Threads or ranks")
            lower.locator_params(axis="x", integer=True, min_n_ticks=1)
        for row, label in zip(grid, ("Speed-up, ×", "Efficiency, %"), strict=True):
            row[0].set_ylabel(label, fontsize="small" if height < 3 else None)  # or they touch
            row[0].set_ylim(0, 1.05 * row[0].get_ylim()[1])
        return finished(figure)

    ends = "; ".join(
        f"{c.case}, {version(c)}: {machine.speed_up(c, c.most):.2f} on {c.most}"
        for c in machine.curves
    )
    return Plot(draw, f"Speed-up and efficiency against processors. {machine.title}. {ends}.")


def projected(
    machine: Machine, fits: list[Fit], height: float = 3.2, *, with_legend: bool = True
) -> Plot:
    cases = list(dict.fromkeys(fit.model.curve.case for fit in fits))

    def draw() -> "Figure":
        from gpulab.display import canvas

        figure = canvas.figure(height)
        row = figure.subplots(1, len(cases), sharey=True, squeeze=False)[0]
        for axes, case in zip(row, cases, strict=True):
            axes.plot([1, PROJECTED], [1, PROJECTED], **IDEAL)
            for fit in (fit for fit in fits if fit.model.curve.case == case):
                _project(axes, machine, fit)
            axes.axvspan(
                min(machine.most, PROJECTED), PROJECTED, color=palette.GREY, alpha=0.12, linewidth=0
            )
            axes.set_title(f"{case}: shaded part is a projection", fontsize=9)
            axes.set(xscale="log", yscale="log", xlabel="Threads or ranks")
            axes.set_xticks([2**power for power in range(PROJECTED.bit_length())])
            axes.set_yticks([1, 10, 100])
            axes.margins(y=0.12)
            axes.minorticks_off()
            canvas.plain_log_ticks(axes.xaxis)
            canvas.plain_log_ticks(axes.yaxis)
        row[0].set_ylabel("Speed-up, ×")
        return finished(figure, with_legend)

    ends = "; ".join(
        f"{f.model.curve.case}, {version(f.model.curve)}: {at_projected(machine, f)[0]:.1f}"
        for f in fits
    )
    return Plot(
        draw, f"A projection, not a measurement: speed-up on {PROJECTED} processors. {ends}."
    )


def at_projected(machine: Machine, fit: Fit) -> list[float]:
    """The model's speed-up, and then that of each fit with one point left out."""
    baseline = machine.baseline(fit.model.curve.case)
    return [baseline / model.seconds(PROJECTED) for model in (fit.model, *fit.others)]


def _project(axes: "Axes", machine: Machine, fit: Fit) -> None:
    curve, counts = fit.model.curve, range(1, PROJECTED + 1)
    baseline, colour = machine.baseline(curve.case), COLOURS[curve.split]
    line = "--" if curve.means == "threads" else ":"
    gains = [baseline / fit.model.seconds(count) for count in counts]
    axes.plot(counts, gains, line, color=colour, linewidth=1.2)
    found = [machine.speed_up(curve, count) for count in curve.seconds]
    axes.plot(list(curve.seconds), found, linestyle="none", **_style(curve))


def _style(curve: Curve) -> dict[str, Any]:
    own = {"color": COLOURS[curve.split], "label": version(curve), "markersize": 5}
    return own | MARKS[curve.means]


def finished(figure: "Figure", with_legend: bool = True) -> "Figure":
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        axes.grid()
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if with_legend:
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=len(entries))
    return figure
