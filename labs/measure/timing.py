"""What a list of times says."""

import statistics
from dataclasses import dataclass
from typing import Any

from gpulab.measure.outcome import Outcome

# Repeats within one run do not show the drift between runs, so no difference under this is trusted.
DRIFT = 0.02
DISTURBED = 1.15  # the control's slower times over its fastest


@dataclass(frozen=True)
class Timing:
    """One timed case."""

    label: str
    description: str
    problem: dict[str, Any]
    seconds: list[float]
    bytes: int
    flops: int
    steps: int
    error: float
    setting: str
    checksum: float | None = None
    busy_cores: float | None = None  # on a CPU: the process's CPU time over the elapsed time

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def spread(self) -> float:
        """The interquartile range: the width of the middle half of the times."""
        if len(self.seconds) < 2:
            return 0.0
        low, _, high = statistics.quantiles(self.seconds, n=4, method="inclusive")
        return high - low


def timings(outcome: Outcome) -> list[Timing]:
    """None of them unless all passed: a wrong answer has no speed."""
    cases = outcome.result.get("cases", []) if outcome.passed else []
    return [Timing(**case) for case in cases if "seconds" in case]


def total(cases: list[Timing]) -> float:
    return sum(case.median for case in cases)


def tied(first: list[Timing], second: list[Timing]) -> bool:
    """Whether the two totals differ by no more than their noise."""
    noise = max(
        sum(case.spread for case in first + second), DRIFT * min(total(first), total(second))
    )
    return abs(total(first) - total(second)) <= noise


def disturbance(outcome: Outcome) -> float | None:
    """How much the control kernel slowed down around a benchmark, if enough to matter."""
    return slowdown(outcome.result.get("control", []))


def slowdown(control: list[float]) -> float | None:
    times = sorted(control)
    ratio = times[-2] / times[0] if len(times) > 2 else 1.0  # one slow time can be the host's doing
    return ratio if ratio > DISTURBED else None
