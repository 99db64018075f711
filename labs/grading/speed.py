"""Speed marks: against a baseline timed on the same GPU, or against the class."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpulab import units
from gpulab.coursework.course import Course, Milestone
from gpulab.coursework.course_file import GPU_CONVOLUTIONS
from gpulab.grading.job import Verdict
from gpulab.grading.ledger import Ledger

FEWEST_FOR_A_MEDIAN = 5
NOT_MEASURED = "not measured"


class Time(NamedTuple):
    lab: str
    gpu: str
    seconds: float
    speed_up: float


class Pace(NamedTuple):
    """A team's best time, if it has one yet."""

    best: Time | None
    is_open: bool  # whether a lab that has no time may yet get one


def pace(course: Course, milestone: Milestone, verdicts: Mapping[str, Verdict]) -> Pace:
    labs = [lab for lab in course.through(milestone.name).labs if lab in GPU_CONVOLUTIONS]
    live = {lab: verdicts[lab] for lab in labs if verdicts[lab].status in ("passed", "ungraded")}
    times = [
        Time(lab, verdict.machine, verdict.seconds, verdict.speed_up)
        for lab, verdict in live.items()
        if verdict.seconds and verdict.speed_up
    ]
    # By speed-up, since a team's labs may have met different GPUs of a cluster.
    return Pace(max(times, key=lambda time: time.speed_up, default=None), len(times) < len(live))


class Medians:
    """Each is fixed when the class first has one, so that no regrade moves others' marks."""

    def __init__(self, course: Course, ledger: Ledger, afresh: bool) -> None:
        self._course, self._ledger = course, ledger
        self._fixed = {} if afresh else ledger.recall("medians") or {}

    def fix(self, milestone: Milestone, paces: Iterable[Pace]) -> list[str]:
        """Returns a line for each that is new."""
        by_gpu, news = defaultdict(list), []
        for team in paces:
            if team.best and not team.is_open:
                by_gpu[team.best.gpu].append(team.best.seconds)
        for gpu, times in by_gpu.items():
            if self._key(milestone, gpu) not in self._fixed and len(times) >= FEWEST_FOR_A_MEDIAN:
                median, deviation = statistics.median(times), statistics.stdev(times)
                fixed = {"median": median, "deviation": deviation, "teams": len(times)}
                self._fixed[self._key(milestone, gpu)] = fixed
                news.append(
                    f"The class median on the {gpu} is now fixed at {units.duration(median)}, "
                    f"from {len(times)} teams. --new-median takes it again."
                )
        self._ledger.keep("medians", self._fixed)
        return news

    def of(self, milestone: Milestone, gpu: str) -> tuple[float, float] | None:
        fixed = self._fixed.get(self._key(milestone, gpu))
        return (fixed["median"], fixed["deviation"]) if fixed else None

    def _key(self, milestone: Milestone, gpu: str) -> str:
        return f"milestone {milestone.name}, {self._course.network}, {gpu}"


def share(
    course: Course, milestone: Milestone, team: Pace, medians: Medians
) -> tuple[float | None, str, str]:
    """The share of the points, or None while it is open; its status; and the reason."""
    best, rule = team.best, course.speed
    if team.is_open:
        return None, NOT_MEASURED, "These points stay open until a GPU has timed your labs."
    if best is None:
        return 0.0, "no correct kernel", "Only a correct GPU convolution is timed."
    timed = f"Lab {best.lab} takes {units.duration(best.seconds)} on the {best.gpu}"
    if rule.method == "thresholds":
        reason = f"{timed}: {units.significant(best.speed_up)}× the speed of {rule.baseline}."
        return rule.threshold_share(best.speed_up), "measured", reason
    if not (fixed := medians.of(milestone, best.gpu)):
        waiting = f"A median takes {FEWEST_FOR_A_MEDIAN} teams' times on that GPU."
        return None, "awaiting the class", f"{timed}. {waiting}"
    median, deviation = fixed
    ahead = (median - best.seconds) / deviation if deviation else 0.0
    reason = (
        f"{timed}: {abs(ahead):.2f} standard deviations {'under' if ahead >= 0 else 'over'} the "
        f"class median of {units.duration(median)}."
    )
    return min(max(rule.at_median + rule.per_deviation * ahead, 0.0), 1.0), "measured", reason
