"""What a launcher can do besides launching: allocate, copy, and order work on streams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike

from gpulab.errors import fault
from gpulab.plan import recorder
from gpulab.plan.arrays import Array, record_copy, whole
from gpulab.plan.model import Buffer, Memory, Record, Wait


@dataclass(frozen=True)
class Event:
    index: int


@dataclass(frozen=True)
class Stream:
    """A queue of GPU work. Work on different streams may overlap."""

    index: int

    def record(self) -> Event:
        """Mark this point of the stream."""
        plan = recorder.current("record")
        plan.events += 1
        plan.add(Record(plan.events, self.index))
        return Event(plan.events)

    def wait_event(self, event: Event) -> None:
        """Hold this stream's later work until the marked point has been reached."""
        recorder.current("wait_event").add(Wait(event.index, self.index))


def stream() -> Stream:
    """A new stream, for the `stream=` of launches and copies."""
    plan = recorder.current("gpulab.stream")
    plan.streams += 1
    return Stream(plan.streams)


def stream_index(chosen: Any) -> int:
    if chosen is None:
        return 0
    if not isinstance(chosen, Stream):
        raise fault("argument", f"stream is {chosen!r}; it must come from gpulab.stream().")
    return chosen.index


def empty(
    shape: int | Sequence[int], dtype: DTypeLike = np.float32, memory: Memory = "device"
) -> Array:
    """Scratch memory, inside a launcher. `memory` is "device", "host" or "pinned"."""
    plan = recorder.current("gpulab.empty")
    given = shape if isinstance(shape, Sequence) else (shape,)
    sizes = tuple(whole(n, "A size of the scratch array") for n in given)
    if min(sizes, default=0) < 0:
        raise fault("argument", f"A scratch array cannot have the shape {sizes}.")
    if np.dtype(dtype).kind not in "fiub":
        raise fault("argument", f"Scratch arrays hold numbers, not {np.dtype(dtype)}.")
    if memory not in get_args(Memory):
        raise fault("argument", f"memory is {memory!r}; it must be one of {get_args(Memory)}.")
    plan.buffers.append(Buffer("scratch", sizes, np.dtype(dtype).name, "scratch", memory))
    return Array(len(plan.buffers) - 1, plan.buffers[-1])


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike = np.float32, memory: Memory = "device"
) -> Array:
    """Like `empty`, but cleared. The clearing is timed."""
    array = empty(shape, dtype, memory)
    array.fill(0)
    return array


def copy(to: Array, origin: Array, stream: Stream | None = None) -> None:
    """Copy `origin` into `to` with CUDA's own copy, wherever each of them lives."""
    record_copy(to, origin, stream_index(stream))
