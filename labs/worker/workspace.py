"""A plan's buffers, allocated, with a guard band on either side of each."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from gpulab import units
from gpulab.catalog.problem import Problem, Values
from gpulab.errors import UnavailableError, fault
from gpulab.plan.model import Buffer, Memory, View
from gpulab.worker.regions import CHUNK, Region

GUARD = 256 * 1024  # bytes: more than one image of either course layer


def poison_word(buffer: Buffer, guard_of: int | None = None) -> int:
    """What a buffer starts as or, given its index, what its guard bands hold.

    Each is a NaN of its own, so that copying poison from one place to another shows. They are
    signalling NaNs, which any arithmetic changes, so that adding to poison shows too.
    """
    tag = (buffer.role == "scratch") if guard_of is None else 2 + guard_of % 1000
    high = 0x7FF1 if buffer.dtype == "float64" else 0x7FA0
    return high << 16 | 0x7C01 + tag  # both halves are also NaN in half precision


def span_of(buffer: Buffer) -> int:
    """Its bytes, in whole words, with both guard bands."""
    return math.ceil(buffer.nbytes / 4) * 4 + 2 * GUARD


class Allocation(Protocol):
    region: Region

    def free(self) -> None: ...


Allocator = Callable[[Memory, int], Allocation]  # raises MemoryError


class Workspace:
    def __init__(
        self,
        buffers: Sequence[Buffer],
        allocate: Allocator,
        seed: str | None = None,
        problem: Problem | None = None,  # which may shape the inputs
    ) -> None:
        self.buffers, self._problem = buffers, problem
        self.chance = random.Random(seed)  # of the inputs, and of where an output is sampled
        self.regions: list[Region] = []
        self.guards: list[tuple[Region, Region]] = []
        self._allocations: list[Allocation] = []
        self._filled = False
        for buffer in buffers:
            self._add(buffer, allocate)

    def _add(self, buffer: Buffer, allocate: Allocator) -> None:
        padded = span_of(buffer) - 2 * GUARD
        try:
            self._allocations.append(allocate(buffer.memory, span_of(buffer)))
        except MemoryError as error:
            self.free()
            what = f"Out of memory: no room for {buffer.name}, {units.size(buffer.nbytes)}. {error}"
            if buffer.role == "scratch":
                raise fault("crash", f"{what} Work in chunks that share one buffer.") from None
            raise UnavailableError(f"{what} Try fewer images.") from None
        whole = self._allocations[-1].region
        self.regions.append(whole.part(GUARD, padded))
        self.guards.append((whole.part(0, GUARD), whole.part(GUARD + padded, GUARD)))

    @property
    def spans(self) -> list[Region]:
        """Each buffer with its guard bands."""
        return [allocation.region for allocation in self._allocations]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.free()

    def free(self) -> None:
        while self._allocations:
            self._allocations.pop().free()

    def address(self, view: View) -> int:
        return self.regions[view.buffer].address + view.offset

    def array(self, index: int) -> Any:
        buffer = self.buffers[index]
        return self.regions[index].array(buffer.dtype).reshape(buffer.shape)

    def new_inputs(self) -> None:
        for index, buffer in enumerate(self.buffers):
            if buffer.role != "input":
                continue
            if not self._problem or self._problem.fixed_input(buffer.name, range(1)) is None:
                self._draw(index)
            elif not self._filled:
                self._write_pattern(index, self._problem)
        self._filled = True

    def _draw(self, index: int) -> None:
        buffer, region = self.buffers[index], self.regions[index]
        region = region.refreshed_part() if self._filled else region
        region.randomise(buffer.dtype, self.chance.getrandbits(63))
        if self._problem and (scale := self._problem.input_scale(buffer.name)) != 1:
            region.array(buffer.dtype)[...] *= scale

    def _write_pattern(self, index: int, problem: Problem) -> None:
        """A few rows at a time, so that the host never holds a whole array of the GPU's."""
        buffer = self.buffers[index]
        step = max(1, CHUNK // math.prod(buffer.shape[1:]))
        for start in range(0, buffer.shape[0], step):
            rows = range(buffer.shape[0])[start : start + step]
            values = np.ascontiguousarray(problem.fixed_input(buffer.name, rows), buffer.dtype)
            self._rows(index, rows).write(values)

    def _rows(self, index: int, rows: range) -> Region:
        row = self.buffers[index].nbytes // self.buffers[index].shape[0]
        return self.regions[index].part(rows.start * row, len(rows) * row)

    def poison(self, spared: str | None = None) -> None:
        """Make NaN of all that must not be read. What is `spared` gets zeros, to test a guess."""
        for index, buffer in enumerate(self.buffers):
            if buffer.role != "input":
                self.regions[index].fill(0 if spared == buffer.role else poison_word(buffer))
            for guard in self.guards[index]:
                guard.fill(0 if spared == f"around {buffer.name}" else poison_word(buffer, index))

    def checksums(self) -> dict[str, int]:
        pairs = zip(self.buffers, self.regions, strict=True)
        return {
            buffer.name: region.checksum() for buffer, region in pairs if buffer.role == "input"
        }

    def read_raw(self, name: str, rows: range) -> Any:
        index = next(i for i, buffer in enumerate(self.buffers) if buffer.name == name)
        buffer = self.buffers[index]
        return self._rows(index, rows).read(buffer.dtype).reshape(len(rows), *buffer.shape[1:])

    def read(self, name: str, rows: range) -> Values:
        return np.asarray(self.read_raw(name, rows), np.float64)
