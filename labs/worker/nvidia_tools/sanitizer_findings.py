"""The sanitizer's entries as findings, each fault once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gpulab.emulator import wording
from gpulab.emulator.legend import Array
from gpulab.emulator.memory_faults import unwritten
from gpulab.emulator.wording import Fault
from gpulab.errors import Finding, Kind
from gpulab.worker.nvidia_tools.naming import Line, global_element, line_of, shared_element
from gpulab.worker.nvidia_tools.sanitizer_log import Entry, Place, entries
from gpulab.worker.task import Task

INVALID = re.compile(r"Invalid __(\w+?)__ (\S+) of size (\d+)")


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

    def has_every_example(self) -> bool:
        races = (entry.places for entry in entries(self.log) if "Race reported" in entry.headline)
        return all(self._with_threads((first, o))[1] for first, *others in races for o in others)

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
            what = f"{headline.rstrip('.')}: at {line}{_by(entry, line)}."
            yield _finding("out-of-bounds" if stray else "crash", what, "", [line])

    def _invalid(self, entry: Entry, space: str, operation: str, size: str) -> Finding:
        line = line_of(entry.places, self.task)
        verb = {"read": "reads", "write": "writes"}.get(operation, "updates")
        target, extent, case = f"{space} memory", "", ""
        advice = "Is the array declared large enough for this block and this filter?"
        if space == "shared":
            target = shared_element(entry.address, [line], self.task)
            if "extern" in line.source.text:
                advice += " Does shared_mem= cover all of it, in bytes?"
        elif space == "global":
            target = "an address far from every array"
            advice = wording.GUARD_IT + wording.EVEN_IF_UNUSED * (operation == "read")
            if element := global_element(entry.address, self.task, self.starts):
                target, extent, case = str(element), f", but {element.array.extent}", element.case
        if "is misaligned" in entry.text:
            what = (
                f"Misaligned: {line} moves {size} bytes at once at {target}{_by(entry, line)}, "
                f"from an address that is no multiple of {size}."
            )
            return _finding("out-of-bounds", what, wording.ALIGN_IT, [line], case)
        what = f"Out of bounds: {line} {verb} {target}{_by(entry, line)}{extent}."
        return _finding("out-of-bounds", what, advice, [line], case)

    def _uninitialised(self, entry: Entry) -> Iterator[Finding]:
        element = global_element(entry.address, self.task, self.starts)
        if element and not element.inside:  # memcheck says it better
            return
        array = element.array if element else Array("global memory", "global", "", (), 1)
        case = element.case if element else ""
        if not entry.thread:
            fault = unwritten(array, f"a copy reads {element or array.name}", [])
            yield Finding(fault.kind, f"{fault.what}\n{fault.advice}")
            return
        line = line_of(entry.places, self.task)
        access = f"{line} reads {element or array.name}{_by(entry, line)}"
        yield unwritten(array, access, [line.number]).finding(line.source, line.kernel, case)

    def _barrier(self, entry: Entry) -> Finding:
        line = line_of(entry.places, self.task)
        if "Invalid argument" in entry.headline:
            what = f"Wrong mask at {line}{_by(entry, line)}."
            advice = "The mask must name exactly the lanes that make the call."
            return _finding("barrier", what, advice, [line])
        what = f"Divergent barrier: {line} waits{_by(entry, line)}, but other threads do not come."
        return _finding("barrier", what, wording.SAME_BARRIER, [line])

    def _race(self, *sides: Place) -> Finding:
        sides, example = self._with_threads(sides)
        sides = tuple(sorted(sides, key=lambda side: not side.writes))
        lines = [line_of([side], self.task) for side in sides]
        accesses = [
            f"{line} {'writes' if side.writes else 'reads'} it in "
            + (line.thread(side.thread) if side.thread else unnamed)
            for side, line, unnamed in zip(sides, lines, ("one thread", "another"), strict=True)
        ]
        target = shared_element(example.address if example else None, lines, self.task)
        block = f", both in {lines[0].block(example.block)}" if example else ""
        if lines[0] == lines[1] and sides[1].writes:
            advice = wording.ONE_WRITER
        elif example and not sides[1].writes and lines[0] != lines[1]:
            read_first = "WAR" in example.headline  # a write after a read
            advice = wording.missing_barrier(read_first, str(lines[read_first]))
        else:
            advice = (
                "No barrier separates the two. Is a __syncthreads() missing between them, or at "
                "the end of a loop round both?"
            )
        what = f"Race on {target}: {' while '.join(accesses)}{block}."
        return _finding("race", what, advice, lines)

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
        # The tool may be stopped in the middle of a line.
        for entry in entries(self.hazards.rpartition("\n")[0]):
            first.setdefault(tuple(place._replace(thread=()) for place in entry.places), entry)
        return list(first.values())


def _by(entry: Entry, line: Line) -> str:
    if not (entry.thread and entry.block):
        return ""
    return f" in {line.thread(entry.thread)} of {line.block(entry.block)}"


def _finding(kind: Kind, what: str, advice: str, lines: list[Line], case: str = "") -> Finding:
    fault = Fault(kind, what, advice, [line.number for line in lines])
    return fault.finding(lines[0].source, lines[0].kernel, case)
