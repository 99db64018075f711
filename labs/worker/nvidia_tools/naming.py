"""The reader's names for the sanitizer's places and addresses."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gpulab import units
from gpulab.plan.model import Call, Launch, Source, View
from gpulab.toolchain.diagnostics import locate, quote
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
    number: int | None

    def __str__(self) -> str:
        return locate(self.source, self.number) if self.number else "a kernel"

    @property
    def quoted(self) -> str:
        return quote(self.source, self.number or 0)


class Element(NamedTuple):
    array: str
    position: int
    size: int  # of the array, in elements
    is_output: bool
    case: str

    @property
    def inside(self) -> bool:
        return 0 <= self.position < self.size

    def __str__(self) -> str:
        return f"{self.array}[{self.position}]"

    @property
    def extent(self) -> str:
        return f"{self.array} has {units.count(self.size, 'element')}"


def line_of(places: Sequence[Place], task: Task) -> Line:
    """The innermost of the places that is in the reader's source."""
    modules = [
        pair
        for case in task.cases
        for pair in zip(case.program.plan.sources, case.program.modules, strict=True)
        if pair[0].language == "cuda"
    ]
    # The outermost function is the kernel, whose name is the likeliest to be in one module only.
    names = [place.function.encode() + b"\0" for place in reversed(places)]
    source, module = next((m for name in names for m in modules if name in m[1].binary), modules[0])
    table = _line_table(module.binary)
    lines = [place.line for place in places]
    lines += [table.line(p.function, p.offset) for p in places if p.offset is not None]
    return Line(source, next(filter(None, lines), None))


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
    return Element(
        _array_name(case, index),
        (address - starts[number][index]) // np.dtype(buffer.dtype).itemsize,
        math.prod(buffer.shape),
        buffer.role == "output",
        case.problem.describe(),
    )


def _array_name(case: Case, index: int) -> str:
    """A scratch array goes by the first parameter that it is passed to."""
    plan = case.program.plan
    passed_as = (
        parameter.name
        for step in plan.steps
        if isinstance(step, Launch | Call)
        for value, parameter in zip(
            step.args,
            case.program.modules[step.source].functions[step.name].parameters,
            strict=True,
        )
        if isinstance(value, View) and value.buffer == index
    )
    buffer = plan.buffers[index]
    return next(passed_as, buffer.name) if buffer.role == "scratch" else buffer.name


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
    named = [n for n in arrays if all(re.search(rf"\b{n}\b", line.quoted) for line in lines)]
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
