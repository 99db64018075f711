"""Races between streams, found in the plan alone. A step is taken to use all that it is given."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from gpulab.errors import SolutionError, fault
from gpulab.plan.model import Call, Copy, Launch, Record, SetConstant, Step, View, Wait, Zero
from gpulab.worker.program import Program

Clock = dict[int, int]  # for each stream, the last of its steps that is known to have finished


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
    clocks: dict[int, Clock] = defaultdict(dict)
    events: dict[int, Clock] = defaultdict(dict)
    history: dict[int, dict[int, list[Use]]] = defaultdict(lambda: defaultdict(list))
    for index, step in enumerate(program.plan.steps):
        stream = getattr(step, "stream", 0)
        clock = clocks[stream]
        # The default stream waits for every other, and they for it.
        awaited = [clocks[0]] if stream else list(clocks.values())
        for other in [*awaited, events[step.event] if isinstance(step, Wait) else {}]:
            clock.update({s: max(last, clock.get(s, -1)) for s, last in other.items()})
        clock[stream] = index
        if isinstance(step, Record):
            events[step.event] = dict(clock)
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
