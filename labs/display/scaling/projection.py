"""The fitted parameters and what they project, or why nothing was fitted."""

from collections.abc import Callable, Sequence

from gpulab import units
from gpulab.display.blocks import Block, Text
from gpulab.display.scaling import plots
from gpulab.display.scaling.machine import Machine, tables, version
from gpulab.measure.scaling_model import WORST_MISFIT, Fit, fit

CAVEAT = (
    f"The figures for {plots.PROJECTED} processors are a projection, not a measurement. Marks are "
    "measured, and lines are the model. In brackets is the range when any one point is left out "
    "of the fit; it does not allow for the model being wrong. The misfit is the root mean "
    "square of the model's relative errors."
)


def fits_of(machine: Machine) -> list[Fit]:
    return [found for found in map(fit, machine.curves) if isinstance(found, Fit)]


def projection(machine: Machine) -> list[Block]:
    blocks: list[Block] = [Text(machine.title, "heading")]
    if fits := fits_of(machine):
        header = ("Serial s, %", "Sync c, µs", "Misfit", f"Projected speed-up on {plots.PROJECTED}")
        rows = [(found.model.curve, _row(machine, found)) for found in fits]
        blocks += [plots.projected(machine, fits), *tables(header, rows), Text(CAVEAT, "note")]
        blocks += [Text(doubt, "note")] if (doubt := too_hopeful(fits)) else []
    else:
        blocks.append(Text("Nothing is fitted, and so nothing is projected.", "note"))
    refused: dict[str, dict[str, list[str]]] = {}
    for curve in machine.curves:
        if isinstance(reason := fit(curve), str):
            refused.setdefault(reason, {}).setdefault(curve.case, []).append(version(curve))
    for reason, cases in refused.items():
        names = units.listing([f"{case} ({'; '.join(of)})" for case, of in cases.items()])
        blocks.append(Text(f"No fit for {names}: {reason}."))
    return blocks


def too_hopeful(fits: list[Fit]) -> str:
    """A projection goes on from the last point, so a miss there matters most."""
    missed = []
    for model in (found.model for found in fits):
        curve = model.curve
        if (under := 1 - model.seconds(curve.most) / curve.seconds[curve.most]) > WORST_MISFIT:
            missed.append(f"{under:.0%} for {curve.case} ({version(curve)})")
    if not missed:
        return ""
    return (
        f"On {fits[0].model.curve.most} processors the model's time is under the measured one by "
        f"{units.listing(missed)}. Expect such a projection to be too high."
    )


def _row(machine: Machine, found: Fit) -> list[str]:
    curve, models = found.model.curve, [found.model, *found.others]
    sync = _ranged([model.sync * 1e6 for model in models], "{:.2f}".format)
    return [
        _ranged([model.serial * 100 for model in models], "{:.1f}".format),
        sync if curve.split == "units" else "none",
        f"{found.misfit:.0%}",
        _ranged(plots.at_projected(machine, found), "{:.1f}".format),
    ]


def _ranged(values: Sequence[float], written: Callable[[float], str]) -> str:
    return f"{written(values[0])} ({written(min(values))}–{written(max(values))})"
