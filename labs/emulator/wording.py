"""What the messages about faults have in common, from the emulator and from compute-sanitizer."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpulab.errors import Finding, Kind
from gpulab.plan.model import Source
from gpulab.toolchain.diagnostics import shown_line

VERBS = ("reads", "writes", "updates")  # by operation
GUARD_IT = (
    "A grid that is rounded up has threads to spare, and a tile's halo can hang over the edge. Is "
    "this line guarded by a test of every index in it?"
)
EVEN_IF_UNUSED = " The read is a fault even if its value is never used."
ALIGN_IT = (
    "A GPU stops at this. A vector access must start on a multiple of its own size: do the row's "
    "length and every offset keep to that? If not, move single elements here."
)
SAME_BARRIER = (
    "Every thread of a block must reach the same __syncthreads(), the same number of times. So "
    "no return before it, and no if or loop round it, may depend on the thread. Keep threads with "
    "no output going: guard their loads and stores, not the barrier."
)
ONE_WRITER = (
    "Nothing orders the two. Give each element to one thread, even if they would store the same "
    "value; or, if both add to it, use atomicAdd."
)


@dataclass
class Fault:
    kind: Kind
    what: str
    advice: str
    lines: list[int]
    array: str = ""
    space: str = ""
    # Of a race: whether a read comes first, and the line after which the barrier is missing.
    gap: tuple[bool, int] | None = None
    is_aftermath: bool = False  # likely to be the doing of any other fault that was found

    def finding(self, source: Source, kernel: str, case: str) -> Finding:
        """`case` is empty if it is not known."""
        cell = f" of the {source.cell} cell" if source.cell else ""
        where = f"(In {kernel}{cell}{f', for {case}' * bool(case)}.)"
        parts = [self.what, *listing(source, self.lines), self.advice, where]
        lines = tuple(sorted(set(self.lines) - {0}))
        return Finding(self.kind, "\n".join(filter(None, parts)), lines)


def missing_barrier(after_a_read: bool, line: str, barrier: str = "__syncthreads") -> str:
    order = "this read from the next write" if after_a_read else "this write from the next access"
    return f"No barrier separates {order}. Is a {barrier}() missing after {line}?"


def coordinates(index: Sequence[int], sizes: Sequence[int]) -> str:
    axes = max((axis + 1 for axis, size in enumerate(sizes) if size > 1), default=1)
    return str(index[0]) if axes == 1 else f"({','.join(map(str, index[:axes]))})"


def line_name(source: Source, line: int) -> str:
    return f"line {shown_line(source, line)}" if line else "the kernel"


def listing(source: Source, lines: Sequence[int]) -> list[str]:
    text = source.text.split("\n")
    return [
        f"{shown_line(source, line):>5} | {text[line - 1].strip()}"
        for line in sorted(set(lines))
        if 0 < line <= len(text)
    ]
