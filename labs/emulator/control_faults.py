"""Faults of a thread's path, in words: barriers that not all reach, endless loops and crashes."""

import math
import re
from collections import Counter
from collections.abc import Callable

from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Entry
from gpulab.emulator.support import NeedsGpuError
from gpulab.emulator.wording import SAME_BARRIER, Fault, line_name
from gpulab.machine.gpu import DEFAULT_SHARED
from gpulab.toolchain import diagnostics, scanning

LOOP = re.compile(r"\b(for|while|goto)\b")
IF_ONLY_SLOW = "If the machine is only slow, set GPULAB_PATIENCE=3 to triple every limit."


def _at(entry: Entry, legend: Legend, field: str = "site") -> str:
    return line_name(legend.build(entry).source, legend.line(entry, field))


def divergent(entry: Entry, legend: Legend) -> Fault:
    build, other = legend.build(entry), legend.thread(entry, "other_thread")
    lines = [legend.line(entry), legend.line(entry, "other_site")]
    if lines[0] == lines[1]:
        instead = "came to it through another call"
    elif entry["other_site"]:
        instead = f"waits at {_at(entry, legend, 'other_site')}"
    else:
        passed = (line for site in entry["recent"] for line in reversed(legend.site(site).block))
        exits = (line for line in passed if re.search(r"\breturn\s*;", build.code.get(line, "")))
        lines[1] = next(exits, 0)
        instead = f"returned at {line_name(build.source, lines[1])}" if lines[1] else "has finished"
    return Fault(
        "barrier",
        f"Divergent barrier: in {legend.block(entry)}, {entry['waiting']} of "
        f"{math.prod(legend.launch(entry).block)} threads wait at {_at(entry, legend)}, "
        f"{legend.thread(entry)} among them, but {other} {instead}.",
        SAME_BARRIER,
        lines,
    )


def warp_stuck(entry: Entry, legend: Legend) -> Fault:
    return Fault(
        "barrier",
        f"Divergent warp: {legend.who(entry)} waits at {_at(entry, legend)} for the lanes "
        f"{entry['mask']:#010x}, but {legend.thread(entry, 'other_thread')} waits at "
        f"{_at(entry, legend, 'other_site')} for something else.",
        "Every lane in a mask must make the same call with that mask. Move the call out of the "
        "branch, or make the mask with __ballot_sync before it.",
        [legend.line(entry), legend.line(entry, "other_site")],
    )


def partial_mma(entry: Entry, legend: Legend) -> Fault:
    return Fault(
        "barrier",
        f"Partial warp: {legend.who(entry)} calls mma at {_at(entry, legend)} with "
        f"{entry['lanes']} of the warp's 32 lanes.",
        "Each lane holds a part of the matrices, so all must make the same call. Give a lane that "
        "is past the edge zeros, and let it skip only its loads and stores.",
        [legend.line(entry)],
    )


def not_in_mask(entry: Entry, legend: Legend) -> Fault:
    return Fault(
        "barrier",
        f"Wrong mask: {legend.who(entry)} is lane {entry['lane']}, which the mask "
        f"{entry['mask']:#010x} of {_at(entry, legend)} leaves out.",
        "A lane that makes the call must be in its mask. The whole warp is 0xffffffff.",
        [legend.line(entry)],
    )


def endless(entry: Entry, legend: Legend) -> Fault:
    build, seen = legend.build(entry), Counter[int]()
    for number, times in enumerate(entry["seen"]):
        for line in legend.site(number).block if times else ():
            seen[line] = max(seen[line], times)
    # Of the loops that still go round, the outermost does so least often.
    loops = [line for line in sorted(seen) if LOOP.search(build.code.get(line, ""))]
    line = min(loops, key=seen.__getitem__, default=0)
    if legend.line(entry) and not line:  # an empty loop has no code of its own
        later = (n for n, text in sorted(build.code.items()) if LOOP.search(text))
        line = next((n for n in later if n >= legend.line(entry)), 0)
    if _polls(build.code, line):
        raise NeedsGpuError("a loop that waits for another thread", line, build.source)
    loop = f"the loop at {line_name(build.source, line)}" if line else "a loop"
    return Fault(
        "timeout",
        f"Endless loop: {legend.who(entry)} was still in {loop} after "
        f"{legend.script.limits.block:g} s.",
        f"Does its counter move towards the bound, by a step that is never 0? {IF_ONLY_SLOW}"
        + " gpulab.check names the line." * (legend.script.mode == "plain"),
        [line],
    )


def _polls(code: dict[int, str], line: int) -> bool:
    """Whether this loop's condition reads memory that another thread is meant to change."""
    condition = re.search(rf"\bwhile\s*{scanning.PARAMETER_LIST}", code.get(line, ""))
    volatile = re.findall(r"\bvolatile\b[^;,=()[]*?(\w+)\s*[;,=)[]", " ".join(code.values()))
    signs = ["volatile", r"atomic\w+", *(name.removeprefix("gpulab_was_") for name in volatile)]
    return bool(condition and re.search(rf"\b({'|'.join(signs)})\b", condition[1]))


def slow(entry: Entry, legend: Legend) -> Fault:
    return Fault(
        "timeout",
        f"Stopped after {legend.script.limits.run:.0f} s, in block {entry['blocks']:,} of "
        f"{math.prod(legend.launch(entry).grid):,}.",
        f"Is the grid, or a loop's bound, far larger than the work needs? {IF_ONLY_SLOW}",
        [],
    )


def division(entry: Entry, legend: Legend) -> Fault:
    return Fault(
        "crash",
        f"Division by zero: {_at(entry, legend)} divides an integer by 0 in {legend.who(entry)}.",
        "A GPU would go on with a meaningless result. Was the divisor rounded down to 0?",
        [legend.line(entry)],
        is_aftermath=True,
    )


def trap(entry: Entry, legend: Legend) -> Fault:
    what = f"assert({entry['assertion']}) fails" if entry["assertion"] else "__trap() is called"
    return Fault(
        "crash",
        f"Stopped: in {legend.who(entry)}, {what} at {_at(entry, legend)}.",
        "Can the kernel take this shape? If not, have the launcher choose one that can.",
        [legend.line(entry)],
    )


def signal(entry: Entry, legend: Legend) -> Fault:
    line = legend.line(entry)
    return Fault(
        "crash",
        f"Crash ({entry['name']}) in {legend.who(entry)}"
        + f", near {_at(entry, legend)}." * bool(line),
        "Look for a recursion with no end, or a function that ends without returning its value."
        if line
        else "gpulab.check watches every access, and names the line.",
        [line],
        is_aftermath=True,
    )


def static_shared(entry: Entry, legend: Legend) -> Fault | None:
    """Where NVRTC is missing, nothing has checked this yet."""
    if entry["bytes"] <= DEFAULT_SHARED or legend.modules[legend.launch(entry).source].binary:
        return None
    what, _, advice = diagnostics.too_much_static_shared(entry["bytes"]).message.partition(". ")
    return Fault("compile", f"{what}.", advice, [])


EXPLAIN: dict[str, Callable[[Entry, Legend], Fault | None]] = {
    "divergent": divergent,
    "warp-stuck": warp_stuck,
    "not-in-mask": not_in_mask,
    "partial-mma": partial_mma,
    "endless": endless,
    "slow": slow,
    "division": division,
    "trap": trap,
    "signal": signal,
    "static-shared": static_shared,
}
