"""The runtime's report as findings: each fault once, however many threads and accesses show it."""

from collections.abc import Sequence

from gpulab.emulator import control_faults, memory_faults
from gpulab.emulator.legend import Legend
from gpulab.emulator.script import Entry
from gpulab.emulator.wording import Fault
from gpulab.errors import Finding, UnavailableError

MOST = 6
EXPLAIN = memory_faults.EXPLAIN | control_faults.EXPLAIN


def findings(entries: Sequence[Entry], legend: Legend, case: str) -> list[Finding]:
    faulty = [entry for entry in entries if entry["kind"] in EXPLAIN]
    explained = [(entry, EXPLAIN[entry["kind"]](entry, legend)) for entry in faulty]
    faults = [fault for _, fault in explained if fault]
    if not faults:
        for entry in entries:
            if entry["kind"] == "unable":
                raise UnavailableError(f"The emulator could not go on: {entry['why']}.")
        return []
    entry = next(entry for entry, fault in explained if fault)  # a fault ends with its launch
    source, kernel = legend.build(entry).source, legend.launch(entry).name
    return [fault.finding(source, kernel, case) for fault in _distinct(faults)[:MOST]]


def _distinct(faults: list[Fault]) -> list[Fault]:
    kept: list[Fault] = []
    for fault in faults:
        if any(_follows_from(fault, other) for other in faults):
            continue
        twin = next((other for other in kept if _same(fault, other)), None)
        if twin is None:
            kept.append(fault)
        else:
            twin.lines += fault.lines
            # A barrier has to follow the last of the writes, or the last of the reads.
            if twin.gap and fault.gap and twin.gap[0] == fault.gap[0] and fault.gap > twin.gap:
                twin.gap, twin.advice = fault.gap, fault.advice
    # A stray access is often what makes two threads meet.
    return sorted(kept, key=lambda fault: fault.kind != "out-of-bounds")


def _same(a: Fault, b: Fault) -> bool:
    if a.kind != b.kind:
        return False
    if a.kind == "race":  # one missing barrier exposes every array and line on either side of it
        return bool(set(a.lines) & set(b.lines)) or a.advice == b.advice
    if a.space == b.space == "dynamic":  # most likely one shared_mem that is too small
        return True
    return a.array == b.array and (a.kind == "uninitialised" or a.lines[:1] == b.lines[:1])


def _follows_from(fault: Fault, cause: Fault) -> bool:
    if fault.kind == "timeout" or fault.is_aftermath:
        return cause.kind != fault.kind and not cause.is_aftermath and cause.kind != "timeout"
    if cause.kind == "barrier":  # threads that skip a barrier are out of step from there on
        return fault.kind in ("race", "uninitialised")
    # A read that comes too early finds nothing written; so does one whose write went astray.
    early = fault.kind == "uninitialised" and cause.kind in ("race", "out-of-bounds")
    return early and fault.array == cause.array
