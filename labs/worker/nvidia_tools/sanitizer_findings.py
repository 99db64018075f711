"""The sanitizer's entries as findings, each fault once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gpulab.errors import Finding, Kind
from gpulab.worker.nvidia_tools.naming import Line, global_element, line_of, shared_element
from gpulab.worker.nvidia_tools.sanitizer_log import Entry, Place, entries
from gpulab.worker.task import Task

INVALID = re.compile(r"Invalid __(\w+?)__ (\S+) of size (\d+)")
BOUNDS_ADVICE = (
    "Compare each index with its array's size before the access, even if the value is never used."
)
UNWRITTEN_ADVICE = {
    False: "Scratch from gpulab.empty holds anything. Write it first, or use gpulab.zeros.",
    True: "The output holds anything at first. Sum in a variable, and store that once.",
}


@dataclass
class Reading:
    """Of one tool's log."""

    task: Task
    log: str
    starts: list[list[int]]  # the addresses of the arrays in that tool's process
    hazards: str = ""  # racecheck's log of single accesses, which alone names threads

    def findings(self) -> list[Finding]:
        distinct: dict[object, Finding] = {}
        for entry in entries(self.log):
            for finding in self._of(entry):
                distinct.setdefault((finding.kind, finding.lines), finding)
        return list(distinct.values())

    def _of(self, entry: Entry) -> Iterator[Finding]:
        headline = entry.headline
        if "Race reported" in headline:
            first, *others = entry.places
            yield from (self._race(first, other) for other in others)
        elif invalid := INVALID.match(headline):
            yield self._invalid(entry, *invalid.groups())
        elif "Uninitialized" in entry.text:
            yield from self._uninitialised(entry)
        elif headline.startswith(("Barrier error", "Deadlock")):
            yield self._barrier(entry)
        elif entry.places and entry.thread:
            line = line_of(entry.places, self.task)
            stray = re.search("address|out of bounds", entry.text, re.IGNORECASE)
            what = f"{headline.rstrip('.')}: at {line}{_by(entry)}."
            yield _finding("out-of-bounds" if stray else "crash", what, [line], "")

    def _invalid(self, entry: Entry, space: str, operation: str, size: str) -> Finding:
        line = line_of(entry.places, self.task)
        verb = {"read": "reads", "write": "writes"}.get(operation, "accesses")
        target, extent, case = f"{space} memory", "", ""
        if space == "shared":
            target = shared_element(entry.address, [line], self.task)
        elif space == "global":
            target = "an address far from every array"
            if element := global_element(entry.address, self.task, self.starts):
                target, extent = str(element), f"; {element.extent}"
                case = f" The case: {element.case}."
        if "is misaligned" in entry.text:
            what = f"Misaligned access: {line} {verb} {size} bytes at {target}{_by(entry)}.{case}"
            advice = f"An access of {size} bytes needs an address that is a multiple of {size}."
            return _finding("out-of-bounds", what, [line], advice)
        what = f"Out of bounds: {line} {verb} {target}{_by(entry)}{extent}.{case}"
        dynamic = space == "shared" and "extern" in line.source.text
        advice = BOUNDS_ADVICE + " Does shared_mem= cover the whole array, in bytes?" * dynamic
        return _finding("out-of-bounds", what, [line], advice)

    def _uninitialised(self, entry: Entry) -> Iterator[Finding]:
        element = global_element(entry.address, self.task, self.starts)
        if element and not element.inside:  # memcheck says it better
            return
        lines = [line_of(entry.places, self.task)] if entry.thread else []
        what = (
            f"Uninitialised read: {lines[0] if lines else 'a copy'} reads "
            f"{element or 'global memory'}{_by(entry)}, and nothing has written it."
        )
        case = f" The case: {element.case}." if element else ""
        advice = UNWRITTEN_ADVICE[bool(element and element.is_output)]
        yield _finding("uninitialised", what + case, lines, advice)

    def _barrier(self, entry: Entry) -> Finding:
        line = line_of(entry.places, self.task)
        if "Invalid argument" in entry.headline:
            what = f"Wrong mask at {line}{_by(entry)}."
            advice = "The mask must name exactly the lanes that make the call."
        else:
            what = f"Divergent barrier at {line}{_by(entry)}: other threads do not come to it."
            advice = "Every thread must reach the same barrier. Move it out of the if or the loop."
        return _finding("barrier", what, [line], advice)

    def _race(self, *sides: Place) -> Finding:
        sides, example = self._with_threads(sides)
        sides = tuple(sorted(sides, key=lambda side: not side.writes))
        lines = [line_of([side], self.task) for side in sides]
        accesses = [
            f"{line} {'writes' if side.writes else 'reads'} it in "
            + (f"thread {side.thread}" if side.thread else unnamed)
            for side, line, unnamed in zip(sides, lines, ("one thread", "another"), strict=True)
        ]
        target = shared_element(example.address if example else None, lines, self.task)
        block = f", both of block {example.block}" if example else ""
        advice = (
            "Give each thread an element of its own, or use an atomic."
            if lines[0] == lines[1] and sides[1].writes
            else "No barrier separates the two. Is a __syncthreads() missing between them, or at "
            "the end of a loop round both?"
        )
        return _finding(
            "race", f"Race on {target}: {' while '.join(accesses)}{block}.", lines, advice
        )

    def _with_threads(self, sides: tuple[Place, ...]) -> tuple[tuple[Place, ...], Entry | None]:
        def accesses(places: tuple[Place, ...]) -> set[tuple[Line, bool]]:
            return {(line_of([place], self.task), place.writes) for place in places}

        wanted = accesses(sides)
        for entry in self._examples:
            threads = tuple(place for place in entry.places if place.thread)
            if len(threads) == len(sides) and accesses(threads) == wanted:
                return threads, entry
        return sides, None

    @cached_property
    def _examples(self) -> list[Entry]:
        """The first hazard between each pair of instructions."""
        first: dict[object, Entry] = {}
        for entry in entries(self.hazards):
            first.setdefault(tuple(place._replace(thread="") for place in entry.places), entry)
        return list(first.values())


def _by(entry: Entry) -> str:
    return f" in thread {entry.thread} of block {entry.block}" if entry.thread else ""


def _finding(kind: Kind, what: str, lines: list[Line], advice: str) -> Finding:
    placed = sorted({line for line in lines if line.number}, key=lambda line: line.number or 0)
    message = f"{what}{''.join(line.quoted for line in placed)}\n{advice}".rstrip()
    return Finding(kind, message, tuple(line.number or 0 for line in placed))
