"""Amdahl's law with uneven shares and a cost of synchronising, fitted to one curve:

time(p) = time(1) × (serial + (1 − serial) × share(p)) + steps × sync × log2(p)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from gpulab import units
from gpulab.measure.scaling import Curve

WORST_MISFIT = 0.15  # in root mean square, as a share of the times


@dataclass(frozen=True)
class Model:
    curve: Curve
    one: float  # time(1). It is fitted too, since its measurement is as noisy as the others
    serial: float
    sync: float  # seconds a step, for each doubling of the processors

    def seconds(self, processors: int) -> float:
        curve = self.curve
        work = self.serial + (1 - self.serial) * curve.share(processors)
        return self.one * work + curve.steps * self.sync * math.log2(processors)

    def misfit(self, counts: Sequence[int]) -> float:
        errors = [self.seconds(p) / self.curve.seconds[p] - 1 for p in counts]
        return math.sqrt(np.mean(np.square(errors)))


@dataclass(frozen=True)
class Fit:
    model: Model
    others: list[Model]  # each with one point left out, to show how far the fit rests on it
    misfit: float


def fit(curve: Curve) -> Fit | str:
    """The fit, or why the data support none."""
    counts = list(curve.seconds)
    unknowns = 2 if curve.split == "units" else 1  # a split batch never synchronises
    if curve.pieces == 1:
        return "there is only one piece of work, so nothing is shared"
    if len(counts) < unknowns + 2:
        what = "two parameters" if unknowns == 2 else "its one parameter, the serial fraction"
        return (
            f"{units.count(len(counts), 'point')} cannot support {what}. One point sets the "
            f"scale, each parameter takes another, and one must be left to test the fit, which "
            f"needs {unknowns + 2} cores"
        )
    model = _least_squares(curve, counts)
    if (misfit := model.misfit(counts)) > WORST_MISFIT:
        return f"the model misses these times by {misfit:.0%}, so it does not describe them"
    fewer = combinations(counts, len(counts) - 1)
    return Fit(model, [_least_squares(curve, some) for some in fewer], misfit)


def _least_squares(curve: Curve, counts: Sequence[int]) -> Model:
    """In relative error, with no part negative: the best of each choice of parts to keep."""
    times = np.array([curve.seconds[p] for p in counts])
    terms = np.array([[1, curve.share(p), curve.steps * math.log2(p)] for p in counts])
    choices = [[0], [1], [0, 1]]
    choices += [[*kept, 2] for kept in choices] * (curve.split == "units")
    candidates = []
    for kept in choices:
        parts = np.zeros(3)
        parts[kept] = np.linalg.lstsq(terms[:, kept] / times[:, None], np.ones(len(times)))[0]
        if (parts[kept] > 0).all():
            serial, shared, sync = parts.tolist()
            candidates.append(Model(curve, serial + shared, serial / (serial + shared), sync))
    return min(candidates, key=lambda model: model.misfit(counts))
