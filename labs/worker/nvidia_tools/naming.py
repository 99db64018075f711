"""The reader's names for the sanitizer's places and addresses."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gpulab.emulator.legend import Array
from gpulab.emulator.wording import coordinates, line_name, listing
from gpulab.plan.model import Launch, Source
from gpulab.toolchain.scanning import code_only
from gpulab.worker.nvidia_tools.line_table import LineTable
from gpulab.worker.nvidia_tools.sanitizer_log import Place
from gpulab.worker.task import Case, Task
from gpulab.worker.workspace import GUARD

SHARED_DECLARATION = re.compile(r"__shared__([^;]*);")
SIZES = {"float": 4, "int": 4, "unsigned": 4, "double": 8, "half": 2, "float2": 8, "float4": 16}
FIRST_WITH_RESERVE_IN_FRONT = 90  # from here on, a block's own shared memory starts after CUDA's

_line_table = cache(LineTable)


class Line(NamedTuple):
    source: Source
    number: int  # 0 if it is not known
    kernel: str
    launches: tuple[Launch, ...]  # of that kernel, in any case

    def __str__(self) -> str:
        return line_name(self.source, self.number)

    @property
    def text(self) -> str:
        return "".join(listing(self.source, [self.number]))

    def thread(self, index: Sequence[int]) -> str:
        return f"thread {_among(index, [launch.block for launch in self.launches])}"

    def block(self, index: Sequence[int]) -> str:
        return f"block {_among(index, [launch.grid for launch in self.launches])}"


def _among(index: Sequence[int], shapes: list[Sequence[int]]) -> str:
    """The log does not say which launch it was, so an axis shows if any of them uses it."""
    return coordinates(index, [max(s) for s in zip([i + 1 for i in index], *shapes, strict=True)])


class Element(NamedTuple):
    array: Array
    offset: int  # bytes
    case: str

    @property
    def inside(self) -> bool:
        return 0 <= self.offset < self.array.length * self.array.element

    def __str__(self) -> str:
        return self.array.at(self.offset)


def line_of(places: Sequence[Place], task: Task) -> Line:
    """The innermost of the places that is in the reader's source."""
    launches = [
        (step, case.program.plan.sources[step.source], case.program.modules[step.source])
        for case in task.cases
        for step in _distinct_launches(case)
    ]
    named = {place.function for place in places}
    # A race names only the innermost function, which may be one that the kernel calls.
    exact = [(s, text, m) for s, text, m in launches if m.functions[s.name].symbol in named]
    near = [found for found in launches if any(n.encode() in found[2].binary for n in named)]
    _, source, module = (exact or near or launches)[0]
    table = _line_table(module.binary)
    lines = [place.line for place in places]
    lines += [table.line(p.function, p.offset) for p in places if p.offset is not None]
    kernel = " or ".join(dict.fromkeys(s.name for s, _, _ in exact or near or launches))
    return Line(source, next(filter(None, lines), 0), kernel, tuple(s for s, _, _ in exact))


def _distinct_launches(case: Case) -> list[Launch]:
    steps = (step for step in case.program.plan.steps if isinstance(step, Launch))
    return list({(s.source, s.name, s.grid, s.block): s for s in steps}.values())


def global_element(address: int | None, task: Task, starts: list[list[int]]) -> Element | None:
    """In or next to the nearest array. `starts` has the address of each array of each case."""
    if address is None:
        return None
    distances = [
        (max(start - address, address - (start + buffer.nbytes - 1), 0), number, index)
        for number, of_case in enumerate(starts)
        for index, (start, buffer) in enumerate(
            zip(of_case, task.cases[number].program.plan.buffers, strict=True)
        )
    ]
    distance, number, index = min(distances, default=(GUARD, 0, 0))
    if distance >= GUARD // 2:  # any further, and it may as well belong to the next array
        return None
    case = task.cases[number]
    buffer = case.program.plan.buffers[index]
    element = np.dtype(buffer.dtype).itemsize
    array = Array(case.program.array_name(index), "global", buffer.role, buffer.shape, element)
    return Element(array, address - starts[number][index], case.problem.describe())


def shared_element(address: int | None, lines: Sequence[Line], task: Task) -> str:
    """The cubin does not say where each shared array lies, so only a lone one gets an index."""
    arrays = _shared_arrays(lines[0].source)
    if address is not None and task.device and len(arrays) == 1:
        ((name, (element, sides)),) = arrays.items()
        in_front = task.device.arch >= FIRST_WITH_RESERVE_IN_FRONT
        offset = address % 2**24 - task.device.reserved_shared_per_block * in_front
        if element and sides == 1 and address < 2**31:
            return f"{name}[{offset // element}]"
        if element and sides > 1 and address < 2**31:
            return f"element {offset // element:,} of {name}"
    named = [n for n in arrays if all(re.search(rf"\b{n}\b", line.text) for line in lines)]
    return named[0] if len(named) == 1 else "shared memory"


def _shared_arrays(source: Source) -> dict[str, tuple[int | None, int]]:
    """By name: the bytes of an element if its type is a usual one, and the number of indices."""
    arrays = {}
    for declaration in SHARED_DECLARATION.findall(code_only(source.text)):
        flat = re.sub(r"\[[^\]]*\]", "#", re.sub(r"__align__\s*\(\w+\)", "", declaration))
        kind = re.findall(r"\w+", flat.partition(",")[0])[-2:-1]
        for name, brackets in re.findall(r"(\w+)\s*(#*)\s*(?:,|$)", flat):
            arrays[name] = (SIZES.get("".join(kind)), len(brackets))
    return arrays
