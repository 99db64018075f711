"""Writes to where nothing should be written: guard bands and inputs."""

import numpy as np

from gpulab import units
from gpulab.errors import Finding
from gpulab.worker.task import Case
from gpulab.worker.workspace import GUARD, Workspace, poison_word


def stray_writes(workspace: Workspace, case: Case) -> list[Finding]:
    findings = []
    for index, (below, above) in enumerate(workspace.guards):
        buffer = workspace.buffers[index]
        itemsize = np.dtype(buffer.dtype).itemsize
        size = buffer.nbytes // itemsize
        for guard, start, side in ((below, -GUARD, "before"), (above, buffer.nbytes, "past")):
            hits = guard.find(0xFFFFFFFF, poison_word(buffer, index), equal=False)
            if not hits.total:
                continue
            first, last = ((start + 4 * word) // itemsize for word in (hits.first, hits.last))
            where = f"index {first:,}" if first == last else f"indices {first:,} to {last:,}"
            findings.append(
                Finding(
                    "out-of-bounds",
                    f"Writes went {side} {_name(index, case)}, to {where}; it has "
                    f"{units.count(size, 'element')}. The case: {case.problem.describe()}.\n"
                    "A grid that is rounded up has threads to spare. Does every store check that "
                    "its indices are inside the array?",
                )
            )
    return findings


def changed_inputs(workspace: Workspace, before: dict[str, int]) -> list[Finding]:
    return [
        Finding(
            "input-modified",
            f"The input {name} was changed. Are the arguments in the order of the parameters? "
            f"Declare {name} const and the compiler will point at the write.",
        )
        for name, checksum in workspace.checksums().items()
        if checksum != before[name]
    ]


def _name(index: int, case: Case) -> str:
    name = case.program.array_name(index)
    return name if name == case.program.plan.buffers[index].name else f"the scratch array {name}"
