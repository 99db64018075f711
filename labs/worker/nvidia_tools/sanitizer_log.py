"""compute-sanitizer's text, as data."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from gpulab.toolchain.diagnostics import FILE

PREFIX = "========="
# "at kernel+0x1a0 in source:13" and, until CUDA 12.2, "at 0x1a0 in /folder/source:13:kernel".
PLACE = re.compile(r"(?:^at|Device Frame:|(?:Read|Write) access at|Thread \([\d, ]+\).*? at) ?(.+)")
FUNCTION = re.compile(r"(.+?)\+0x([0-9a-f]+)")
FILE_AND_LINE = re.compile(r"([^\s:]+):(\d+)")
THREAD = re.compile(r"[Tt]hread (\([\d, ]+\))")
BLOCK = re.compile(r"in block (\([\d, ]+\))")
ADDRESS = re.compile(r"(?:Address|[Aa]ccess (?:at|to)|__shared__) 0x([0-9a-f]+)")
SUMMARY = re.compile(r"(?:ERROR|RACECHECK) SUMMARY: ([\d,]+) (?:error|hazard)")
# The tool's own troubles. After any of them, silence about the kernel proves nothing.
TROUBLE = re.compile(
    r"(Internal Sanitizer|Error:|Fatal|Target application|Warning:.*might be incorrect)"
    r"(?! ?(Race reported|Potential|\())"
)


class Place(NamedTuple):
    function: str
    offset: int | None  # bytes into the function
    line: int | None  # None unless it is in the reader's source
    writes: bool  # for the sides of a race
    thread: tuple[int, ...]


@dataclass
class Entry:
    """One paragraph of the log."""

    headline: str
    details: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join([self.headline, *self.details])

    @property
    def places(self) -> list[Place]:
        """A race's accesses; for other faults, the place and then its callers."""
        return [_place(line, m[1]) for line in self.text.split("\n") if (m := PLACE.search(line))]

    @property
    def thread(self) -> tuple[int, ...]:
        return _coordinates(THREAD, self.text)

    @property
    def block(self) -> tuple[int, ...]:
        return _coordinates(BLOCK, self.text)

    @property
    def address(self) -> int | None:
        found = ADDRESS.search(self.text)
        return int(found[1], 16) if found else None


def entries(log: str) -> list[Entry]:
    found: list[Entry] = []
    for line in log.splitlines():
        text = line.strip().removeprefix(PREFIX)
        if not line.strip().startswith(PREFIX) or not text or "Host Frame" in text:
            continue
        if text.startswith("   ") and found:
            found[-1].details.append(text.strip())
        else:
            found.append(Entry(text.strip()))
    return found


def fault_count(log: str) -> int | None:
    """None if the tool never came to its summary."""
    found = SUMMARY.search(log)
    return int(found[1].replace(",", "")) if found else None


def trouble(log: str) -> str | None:
    return next((e.headline for e in entries(log) if TROUBLE.match(e.headline)), None)


def _place(whole_line: str, where: str) -> Place:
    function = FUNCTION.match(where)
    source = FILE_AND_LINE.search(where.rpartition(" in ")[2])
    return Place(
        function[1] if function else where,
        int(function[2], 16) if function else None,
        int(source[2]) if source and PurePosixPath(source[1]).name == FILE else None,
        bool(re.search(r"\bWrite (access|Thread)", whole_line)),
        _coordinates(THREAD, whole_line),
    )


def _coordinates(pattern: re.Pattern[str], text: str) -> tuple[int, ...]:
    found = pattern.search(text)
    return tuple(map(int, re.findall(r"\d+", found[1]))) if found else ()
