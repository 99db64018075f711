"""What the numbers in the runtime's report stand for: lines, arrays, elements and threads."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulab import units
from gpulab.emulator.assembly import Site
from gpulab.emulator.building import Build
from gpulab.emulator.script import SPACES, Entry, Script
from gpulab.emulator.wording import coordinates
from gpulab.plan.model import Launch, View
from gpulab.toolchain.compiled import Compiled

EXTENTS = re.compile(r"T = [^;]*?((?:\[\d+\])+)[;\]]")
SUBSCRIPTED = re.compile(
    r"\w+(?:(?:\.|->)\w+)*(?:\[(?:[^][]|\[(?:[^][]|\[[^]]*\])*\])*\](?:\.\w+)*)+"
)
ASSIGNED = re.compile(r"\s*[-+*/]?=[^=]")


class Array(NamedTuple):
    name: str
    space: str
    role: str  # of a plan's buffer; "" for a declared array
    shape: tuple[int, ...]
    element: int  # bytes

    @property
    def length(self) -> int:
        return math.prod(self.shape)

    @property
    def extent(self) -> str:
        axes = f" ({' × '.join(map(str, self.shape))})" * (len(self.shape) > 1)
        return f"{self.name} has {units.count(self.length, 'element')}{axes}"

    def at(self, offset: int) -> str:
        """The element that a byte belongs to: by its axes if it is inside, else counted flat."""
        flat = offset // self.element
        inside = 0 <= flat < self.length
        index = np.unravel_index(flat, self.shape) if inside else (flat,)
        within = f" (its byte {offset % self.element})" * (inside and self.is_of_structures)
        return self.name + "".join(f"[{i}]" for i in index) + within

    @property
    def is_of_structures(self) -> bool:
        return self.element > 16  # the widest vector type


@dataclass
class Legend:
    script: Script
    modules: Sequence[Compiled]

    @cached_property
    def _sites(self) -> list[Site]:
        return [Site(0), *(site for build in self.script.builds for site in build.sites)]

    def site(self, number: int) -> Site:
        return self._sites[number]

    def line(self, entry: Entry, field: str = "site") -> int:
        return self._sites[entry[field]].line

    def launch(self, entry: Entry) -> Launch:
        step = self.script.plan.steps[entry["step"]]
        assert isinstance(step, Launch)
        return step

    def build(self, entry: Entry) -> Build:
        return self.script.builds[self.launch(entry).source]

    def stores_of_output(self, entries: Sequence[Entry]) -> list[tuple[Build, int]]:
        owners = [None, *(build for build in self.script.builds for _ in build.sites)]
        numbers = (entry["site"] for entry in entries if entry["kind"] == "stores-output")
        found = {(id(owners[n]), self._sites[n].line): owners[n] for n in numbers}
        return [(build, line) for (_, line), build in found.items() if build and line]

    def thread(self, entry: Entry, field: str = "thread") -> str:
        return f"thread {coordinates(entry[field], self.launch(entry).block)}"

    def block(self, entry: Entry, field: str = "block") -> str:
        return f"block {coordinates(entry[field], self.launch(entry).grid)}"

    def who(self, entry: Entry) -> str:
        return f"{self.thread(entry)} of {self.block(entry)}"

    def array(self, entry: Entry) -> Array:
        space, element = SPACES[entry["space"]], entry["element"]
        if entry["module"] < 0:
            buffer = self.script.plan.buffers[entry["id"]]
            name = self._parameter(entry) if buffer.role == "scratch" else buffer.name
            return Array(name, space, buffer.role, buffer.shape, element)
        name = self.script.builds[entry["module"]].names[entry["id"]]
        if space == "dynamic":
            return Array(name, space, "", (entry["size"] // element,), element)
        extents = EXTENTS.search(entry["type"])
        shape = tuple(map(int, re.findall(r"\d+", extents[1]))) if extents else ()
        return Array(name, space, "", shape, element)

    def subscript(self, entry: Entry, column: int) -> str:
        """The expression, such as `tile[ty][tx]`, at this column of the entry's line."""
        code = self.build(entry).code.get(self.line(entry), "")
        found = list(SUBSCRIPTED.finditer(code))
        if entry.get("operation"):  # a store's column is that of its =
            found = [match for match in found if ASSIGNED.match(code, match.end())]
        around = [match for match in found if match.start() < column <= match.end()]
        # A load's line may subscript only what it stores to: to[i] = *from.
        sole = len(found) == 1 and (
            entry.get("operation") != 0 or "=" not in code[found[0].end() :]
        )
        return next((match[0] for match in around or found * sole), "")

    def written_as(self, entry: Entry) -> str:
        """The name before the subscript that makes this access."""
        return re.split(r"\W", self.subscript(entry, self.site(entry["site"]).column))[0]

    def pointer(self, entry: Entry) -> str:
        """What the line calls the array, if that is another name than its own."""
        name, array = self.written_as(entry), self.array(entry)
        others = {b.name for b in self.script.plan.buffers}
        others |= set() if array.space == "dynamic" else set(self.build(entry).names)
        return "" if name == array.name or name in others else name

    def _parameter(self, entry: Entry) -> str:
        """A scratch array goes by the name of the parameter that it is passed to."""
        launch = self.launch(entry)
        parameters = self.modules[launch.source].functions[launch.name].parameters
        for value, parameter in zip(self.script.arguments[entry["step"]], parameters, strict=True):
            if (
                isinstance(value, View)
                and value.buffer == entry["id"]
                and " " not in parameter.name
            ):
                return parameter.name
        return "scratch"
