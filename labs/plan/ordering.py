"""Which steps of a plan are sure to have finished when another begins."""

from collections import defaultdict
from collections.abc import Iterator

from gpulab.plan.model import Copy, Launch, Plan, Record, Step, Wait

Clock = dict[int, int]  # for each stream, the last of its steps that is known to have finished


def in_order(plan: Plan) -> Iterator[tuple[int, Step, int, Clock]]:
    """Each step's index, the step, its stream, and that stream's clock."""
    clocks: dict[int, Clock] = defaultdict(dict)
    events: dict[int, Clock] = defaultdict(dict)
    for index, step in enumerate(plan.steps):
        stream = getattr(step, "stream", 0)
        clock = clocks[stream]
        # The default stream waits for every other, and they for it.
        awaited = [clocks[0]] if stream else list(clocks.values())
        for other in [*awaited, events[step.event] if isinstance(step, Wait) else {}]:
            clock.update({s: max(last, clock.get(s, -1)) for s, last in other.items()})
        clock[stream] = index
        if isinstance(step, Record):
            events[step.event] = dict(clock)
        yield index, step, stream, clock


def can_overlap(plan: Plan) -> bool:
    """Whether some copy from pinned memory is free to run beside some kernel."""
    copies: Clock = {}
    launches: Clock = {}
    for index, step, stream, clock in in_order(plan):
        if isinstance(step, Launch):
            launches[stream], others = index, copies
        elif isinstance(step, Copy) and plan.buffers[step.origin.buffer].memory == "pinned":
            copies[stream], others = index, launches
        else:
            continue
        if any(last > clock.get(other, -1) for other, last in others.items()):
            return True
    return False
