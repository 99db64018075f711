"""The parts of a plan, and its JSON form."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

VERSION = 1

Memory = Literal["device", "host", "pinned"]
Size = tuple[int, int, int]


@dataclass(frozen=True)
class Source:
    language: Literal["cuda", "c"]
    text: str
    defines: tuple[tuple[str, str], ...] = ()
    flags: tuple[str, ...] = ()
    threads: int | None = None  # for OpenMP; None is every core
    # "%%cuda conv" when the text came from a cell. Only messages use it.
    cell: str | None = field(default=None, compare=False)

    def identity(self) -> list[Any]:
        return [self.language, self.text, self.defines, self.flags, self.threads]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Source":
        defines = tuple((name, value) for name, value in data["defines"])
        return cls(**{**data, "defines": defines, "flags": tuple(data["flags"])})


@dataclass(frozen=True)
class Buffer:
    """An allocation. In a plan for the CPU, "device" memory is ordinary memory."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    role: Literal["input", "output", "scratch"]
    memory: Memory = "device"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class View(NamedTuple):
    buffer: int
    offset: int  # bytes
    nbytes: int
    dtype: str
    contiguous: bool


# A dict holds a structure's bytes as {"hex": ...}; a str describes a value that cannot be passed.
Argument = View | int | float | None | dict[str, str] | str


class Launch(NamedTuple):
    source: int
    name: str
    args: tuple[Argument, ...]
    grid: Size
    block: Size
    shared_mem: int
    stream: int
    cooperative: bool


class Call(NamedTuple):
    source: int
    name: str
    args: tuple[Argument, ...]


class Copy(NamedTuple):
    to: View
    origin: View
    stream: int


class Zero(NamedTuple):
    to: View
    stream: int


class SetConstant(NamedTuple):
    source: int
    name: str
    origin: View
    stream: int


class Record(NamedTuple):
    event: int
    stream: int


class Wait(NamedTuple):
    event: int
    stream: int


Step = Launch | Call | Copy | Zero | SetConstant | Record | Wait


@dataclass(frozen=True)
class Plan:
    """The lab's arrays come first among the buffers. Stream 0 is CUDA's default stream."""

    buffers: tuple[Buffer, ...]
    sources: tuple[Source, ...] = ()
    steps: tuple[Step, ...] = ()

    @cached_property
    def _steps_json(self) -> str:
        tagged = [(type(step).__name__, *step) for step in self.steps]
        return json.dumps(tagged, separators=(",", ":"), check_circular=False)

    def digest(self) -> str:
        buffers = [asdict(buffer) for buffer in self.buffers]
        head = json.dumps([VERSION, buffers, [source.identity() for source in self.sources]])
        return hashlib.sha256((head + self._steps_json).encode()).hexdigest()

    def dumps(self) -> str:
        buffers = json.dumps([asdict(buffer) for buffer in self.buffers])
        sources = json.dumps([asdict(source) for source in self.sources])
        return (
            f'{{"version":{VERSION},"buffers":{buffers},"sources":{sources},'
            f'"steps":{self._steps_json}}}'
        )

    @classmethod
    def loads(cls, text: str) -> "Plan":
        data = json.loads(text)
        if data["version"] != VERSION:
            raise ValueError(f"plan version {data['version']} is not {VERSION}")
        return cls(
            tuple(Buffer(**{**b, "shape": tuple(b["shape"])}) for b in data["buffers"]),
            tuple(Source.from_json(source) for source in data["sources"]),
            tuple(_load_step(step) for step in data["steps"]),
        )


def _load_step(step: list[Any]) -> Step:
    kind, *fields = step
    if kind == "Launch":
        source, name, args, grid, block, *rest = fields
        return Launch(source, name, _load_args(args), tuple(grid), tuple(block), *rest)
    if kind == "Call":
        return Call(fields[0], fields[1], _load_args(fields[2]))
    other: dict[str, Any] = {c.__name__: c for c in (Copy, Zero, SetConstant, Record, Wait)}
    loaded: Step = other[kind](*_load_args(fields))
    return loaded


def _load_args(values: list[Any]) -> tuple[Any, ...]:
    return tuple([View(*value) if type(value) is list else value for value in values])
