"""Races between streams, found in the plan alone. A step is taken to use all that it is given."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from gpulab.errors import SolutionError, fault
from gpulab.plan.model import Call, Copy, Launch, SetConstant, Step, View, Zero
from gpulab.plan.ordering import Clock, in_order
from gpulab.worker.program import Program


class Use(NamedTuple):
    step: int
    stream: int
    view: View
    writes: bool
    by: str

    def conflicts_with(self, other: "Use") -> bool:
        start = max(self.view.offset, other.view.offset)
        end = min(use.view.offset + use.view.nbytes for use in (self, other))
        return start < end and (self.writes or other.writes)

    def __str__(self) -> str:
        stream = f"stream {self.stream}" if self.stream else "the default stream"
        return f"{self.by}, on {stream}, {'writes' if self.writes else 'reads'}"


def require_order(program: Program) -> None:
    history: dict[int, dict[int, list[Use]]] = defaultdict(lambda: defaultdict(list))
    for index, step, stream, clock in in_order(program.plan):
        for view, writes, by in _uses(step, program):
            if program.plan.buffers[view.buffer].role == "input":
                continue
            use = Use(index, stream, view, writes, by)
            for earlier in _unfinished(history[view.buffer], clock):
                if use.conflicts_with(earlier):
                    raise _race(earlier, use)
            history[view.buffer][stream].append(use)


def _unfinished(by_stream: dict[int, list[Use]], clock: Clock) -> Iterator[Use]:
    for uses in by_stream.values():
        yield from takewhile(lambda use: use.step > clock.get(use.stream, -1), reversed(uses))


def _uses(step: Step, program: Program) -> Iterator[tuple[View, bool, str]]:
    if isinstance(step, Launch | Call):
        parameters = program.modules[step.source].functions[step.name].parameters
        for value, parameter in zip(step.args, parameters, strict=True):
            if isinstance(value, View):
                yield value, not parameter.read_only, f"{step.name} (as {parameter.name})"
    if isinstance(step, Copy | SetConstant):
        yield step.origin, False, "a copy"
    if isinstance(step, Copy | Zero):
        yield step.to, True, "a copy" if isinstance(step, Copy) else "a fill"


def _race(earlier: Use, later: Use) -> SolutionError:
    needs_data = earlier.writes and not later.writes
    harm = "may start before its data has arrived" if needs_data else "may overwrite it too soon"
    return fault(
        "race",
        f"Race between streams: {earlier} memory that {later} afterwards. Nothing makes the second "
        f"wait for the first, so it {harm}.\nRecord an event on stream {earlier.stream} after the "
        f"first, and have stream {later.stream} wait for it before the second"
        + ("." if needs_data else "; or give each a buffer of its own.")
        + " Streams are numbered from 1, in the order of their making.",
    )
