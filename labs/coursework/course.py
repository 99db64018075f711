"""A course's settings, as `course.toml` gives them."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

from gpulab import units
from gpulab.catalog.convolution import Convolution
from gpulab.errors import UsageError


@dataclass(frozen=True)
class Milestone:
    name: str
    title: str
    due: datetime | None
    labs: dict[str, float]  # points
    questions: dict[str, float]  # points, for those that do not take them from a lab
    speed: float


class Threshold(NamedTuple):
    speed_up: float  # the baseline's time over the team's
    share: float


@dataclass(frozen=True)
class Speed:
    method: Literal["thresholds", "median"]
    baseline: str
    thresholds: tuple[Threshold, ...]  # slowest first
    at_median: float
    per_deviation: float

    def threshold_share(self, speed_up: float) -> float:
        return max((t.share for t in self.thresholds if speed_up >= t.speed_up), default=0.0)


class HiddenShape(NamedTuple):
    problem: Convolution
    labs: tuple[str, ...]  # none means every lab that takes any shape


@dataclass(frozen=True)
class Course:
    title: str
    network: str
    weights: str | None  # a path, from the course file's folder
    correctness_share: float
    marked_out_of: float
    milestones: tuple[Milestone, ...]
    speed: Speed
    hidden: tuple[HiddenShape, ...]

    @property
    def labs(self) -> list[str]:
        return [lab for milestone in self.milestones for lab in milestone.labs]

    def through(self, milestone: str | None) -> "Course":
        """The course as far as that milestone, which is named or counted from 1."""
        if milestone is None:
            return self
        names = [m.name.casefold() for m in self.milestones]
        for choices in (names, [str(n) for n in range(1, len(names) + 1)]):
            if (wanted := milestone.strip().casefold()) in choices:
                return replace(self, milestones=self.milestones[: choices.index(wanted) + 1])
        known = units.listing([m.name for m in self.milestones])
        raise UsageError(f"There is no milestone {milestone!r}. course.toml has {known}.")
