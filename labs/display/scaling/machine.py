"""One machine's part of a scaling study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gpulab import units
from gpulab.display.blocks import Block, Table
from gpulab.display.result import provenance
from gpulab.measure import scaling
from gpulab.measure.outcome import Outcome
from gpulab.measure.scaling import Curve

NAMES = {"threads": "OpenMP", "ranks": "MPI"}


@dataclass
class Machine:
    outcomes: list[Outcome]
    is_own_code: bool = True

    @cached_property
    def curves(self) -> list[Curve]:
        return scaling.curves(self.outcomes)

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(curve.case for curve in self.curves))

    @property
    def most(self) -> int:
        return max(curve.most for curve in self.curves)

    @property
    def title(self) -> str:
        outcome = next(outcome for outcome in self.outcomes if outcome.passed)
        assert outcome.record
        processor = outcome.record.processor
        which = "This machine" if outcome.origin == "measured" else "Stored, from a larger machine"
        which = which if self.is_own_code else "The reference solution, not your code"
        return f"{which}: {processor.name}, {units.count(processor.cores, 'core')}"

    @property
    def source(self) -> str:
        if not self.is_own_code and (record := self.outcomes[0].record):
            return f"Not run here: gpulab's recording of its own solution, {record.date[:10]}."
        return " ".join(dict.fromkeys(provenance(o) for o in self.outcomes if o.passed))

    def baseline(self, case: str) -> float:
        """The least time on one processor, so that a slow version earns no speed-up by it."""
        return min(curve.seconds[1] for curve in self.curves if curve.case == case)

    def speed_up(self, curve: Curve, processors: int) -> float:
        return self.baseline(curve.case) / curve.seconds[processors]


def version(curve: Curve) -> str:
    return f"{NAMES[curve.means]}, by {curve.split}"


def tables(header: Sequence[str], rows: Iterable[tuple[Curve, Sequence[str]]]) -> list[Block]:
    """One for each case, with a row for each version."""
    cases: dict[str, list[Sequence[str]]] = {}
    for curve, cells in rows:
        cases.setdefault(curve.case, []).append([version(curve), *cells])
    return [Table([case, *header], lines) for case, lines in cases.items()]
