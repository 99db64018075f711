"""What the messages about emulated faults have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpulab.errors import Kind
from gpulab.plan.model import Source
from gpulab.toolchain.diagnostics import shown_line

VERBS = ("reads", "writes", "updates")  # by operation


@dataclass
class Fault:
    kind: Kind
    what: str
    advice: str
    lines: list[int]
    array: str = ""
    is_aftermath: bool = False  # likely to be the doing of any other fault that was found


def line_name(source: Source, line: int) -> str:
    return f"line {shown_line(source, line)}" if line else "the kernel"


def listing(source: Source, lines: Sequence[int]) -> list[str]:
    text = source.text.split("\n")
    return [
        f"{shown_line(source, line):>5} | {text[line - 1].strip()}"
        for line in sorted(set(lines))
        if 0 < line <= len(text)
    ]
