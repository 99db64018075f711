"""Lines to look at when an output is wrong although no access was at fault."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gpulab import units
from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Entry
from gpulab.emulator.wording import line_name, listing
from gpulab.errors import Finding
from gpulab.toolchain.nvrtc import MMA_CALL


def with_lines(finding: Finding, entries: Sequence[Entry], legend: Legend) -> Finding:
    if finding.lines or finding.kind not in ("wrong-output", "unwritten"):
        return finding
    is_wrong = finding.kind == "wrong-output"
    suspects = {
        legend.line(entry): _suspicion(entry, legend)
        for entry in entries
        if entry["kind"] in ("absent-lane", "unset-constant") and is_wrong
    }
    words, lines = [finding.message, *suspects.values()], set(suspects)
    stores = legend.stores_of_output(entries)
    for build in {id(build): build for build, _ in stores}.values():
        own = sorted(line for owner, line in stores if owner is build)
        calls = sorted(line for line, code in build.code.items() if re.search(MMA_CALL, code))
        what, own = ("call of mma", calls) if calls and is_wrong else ("store", own)
        names = units.listing([line_name(build.source, line) for line in own])
        words += [f"Work back from the {what} at {names}:", *listing(build.source, own)]
        lines.update(own)
    return replace(finding, message="\n".join(words), lines=tuple(sorted(lines)))


def _suspicion(entry: Entry, legend: Legend) -> str:
    where = line_name(legend.build(entry).source, legend.line(entry))
    if entry["kind"] == "unset-constant":
        return (
            f"But first: {where} reads {legend.array(entry).name}, which holds only zeros. Does "
            "the launcher call set_constant, on a module with the same macros as the kernel's?"
        )
    return (
        f"But first: the shuffle at {where} reads a lane that has exited or is not in its mask. "
        "That value is undefined. Is it used?"
    )
