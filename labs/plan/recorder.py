"""The plan being written while a launcher runs."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from gpulab.errors import UsageError, fault
from gpulab.machine.gpu import Device
from gpulab.plan.model import Buffer, Source, Step

MAX_STEPS = 500_000


@dataclass
class Recorder:
    device: Device
    buffers: list[Buffer]
    sources: dict[Source, int] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    streams: int = 0
    events: int = 0

    def add(self, step: Step) -> None:
        if len(self.steps) == MAX_STEPS:
            raise fault(
                "launch",
                f"The launcher made more than {MAX_STEPS:,} launches and copies, which is the "
                "limit. Does its loop end? If it does, give each launch more of the work.",
            )
        self.steps.append(step)

    def index(self, source: Source) -> int:
        return self.sources.setdefault(source, len(self.sources))


active: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


def current(action: str) -> Recorder:
    recorder = active.get()
    if recorder is None:
        raise UsageError(
            f"{action} only works inside a launcher that gpulab is calling. Put it in "
            "`def forward(y, x, k):` and run gpulab.check(forward)."
        )
    return recorder
