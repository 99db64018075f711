"""The scaling study on a GPU: the persistent kernel on more and more blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpulab.catalog.recurrent_gpu import PERSISTENT, STUDIED
from gpulab.errors import UsageError
from gpulab.measure import session, timing
from gpulab.measure.outcome import Outcome
from gpulab.measure.request import Case, Request
from gpulab.measure.subject import Subject

BLOCKS = {"batch": (2, 4, 8, 16, 32, 64, 128), "units": (2, 4, 8, 16, 32, 64)}
NOISE = 0.05  # idle blocks change nothing, and must not seem to win


class Point(NamedTuple):
    split: str | None  # None for the one block that both splits start from
    blocks: int
    outcome: Outcome


@dataclass(frozen=True)
class BlockCurve:
    case: str
    split: str
    steps: int
    seconds: dict[int, float]  # medians, by the number of blocks on offer

    def speed_up(self, blocks: int) -> float:
        return self.seconds[1] / self.seconds[blocks]

    @property
    def best(self) -> int:
        """The fewest blocks that are within noise of the fastest."""
        enough = min(self.seconds.values()) * (1 + NOISE)
        return min(blocks for blocks, seconds in self.seconds.items() if seconds <= enough)


def measure(subject: Subject, obtain: Callable[[Request], Outcome]) -> list[Point]:
    """Each point is an ordinary benchmark. The study ends at the first that has no time."""
    if subject.lab.name != PERSISTENT.name or subject.solution.peer:
        raise UsageError(
            f"The study of blocks takes a solution to lab {PERSISTENT.name}, not {subject.title}."
        )
    gpu = session.target()
    cases = [Case(problem.label, problem, timed=True) for problem in STUDIED]
    wanted = [(s, n) for s, counts in BLOCKS.items() for n in counts if n <= gpu.multiprocessors]
    points = []
    for split, blocks in [(None, 1), *wanted]:
        members = blocks if split == "units" else 1
        divided = replace(subject, options={"members": members, "groups": blocks // members})
        repeats = {"repeats": subject.lab.repeats}
        request = Request(
            "benchmark", "evaluate", divided, lambda memory: cases, "scaling", repeats
        )
        points.append(Point(split, blocks, obtain(request)))
        if not points[-1].outcome.passed:
            break
    return points


def curves(points: list[Point]) -> list[BlockCurve]:
    """Of the points that were timed on the same GPU as the first."""
    found: dict[tuple[str, str], BlockCurve] = {}
    first = points[0].outcome.record
    for split, blocks, outcome in points:
        if not (first and outcome.record and outcome.record.machine == first.machine):
            continue
        for timed in timing.timings(outcome):
            for name in [split] if split else BLOCKS:
                empty = BlockCurve(timed.label, name, timed.problem["T"], {})
                found.setdefault((timed.label, name), empty).seconds[blocks] = timed.median
    return list(found.values())
