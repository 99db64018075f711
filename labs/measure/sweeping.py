"""Measuring every combination of a launcher's keywords."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gpulab import settings
from gpulab.errors import UsageError
from gpulab.measure import kinds, timing
from gpulab.measure.cluster_sweep import on_cluster
from gpulab.measure.engine import obtain
from gpulab.measure.outcome import Outcome
from gpulab.measure.subject import Subject
from gpulab.worker.client import Progress


def axes_of(keywords: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each keyword's values. A single value is an axis of one."""
    axes = {}
    for name, given in keywords.items():
        many = isinstance(given, Iterable) and not isinstance(given, str)
        values = [
            v.item() if isinstance(v, np.generic) else v for v in (given if many else [given])
        ]
        axes[name] = [value for i, value in enumerate(values) if value not in values[:i]]
    if not axes or not all(axes.values()):
        raise UsageError(
            "Give sweep some values to try, as in gpulab.sweep(forward, tile=[8, 16])."
        )
    return axes


def sweep(
    subject: Subject,
    images: int | None,
    axes: dict[str, list[Any]],
    progress: Progress,
    scheduler: str | None = None,
) -> list[Outcome]:
    """Each point is stored as it finishes, which is all that resuming takes."""
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    if scheduler is not None and _measured_afresh(subject):
        requests = [kinds.point(replace(subject, options=options), images) for options in points]
        return _on_one_machine(on_cluster(requests, scheduler, progress))
    outcomes = []
    for number, options in enumerate(points, start=1):
        at = replace(subject, options=options)
        headline = f"point {number} of {len(points)}: {at.title}"
        progress(headline)
        outcomes.append(obtain(kinds.point(at, images), lambda _, h=headline: progress(h)))  # type: ignore[misc]
    return _on_one_machine(outcomes)


def _measured_afresh(subject: Subject) -> bool:
    mode = settings.measuring()
    return not subject.solution.missing and (mode == "all" or (mode != "none" and subject.on_gpu))


def _on_one_machine(outcomes: list[Outcome]) -> list[Outcome]:
    """Stores may hold points from several GPUs, whose times must not be ranked together."""
    machines = Counter(o.record.machine.name for o in outcomes if o.record)
    chosen = max(machines, key=machines.__getitem__, default=None)
    return [
        Outcome(o.request, "unmeasured", reason=f"It was not measured on the {chosen}.")
        if o.record and o.record.machine.name != chosen
        else o
        for o in outcomes
    ]


def winners(outcomes: list[Outcome]) -> list[Outcome]:
    """The fastest point, then those within noise of it."""
    ranked = sorted(
        (o for o in outcomes if timing.timings(o)), key=lambda o: timing.total(timing.timings(o))
    )
    return [o for o in ranked if timing.tied(timing.timings(o), timing.timings(ranked[0]))]
