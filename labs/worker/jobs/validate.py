"""All that can be said with no GPU of a run at full size: errors, limits, resources, overflows."""

import contextlib
from typing import Any

from gpulab.emulator import faults
from gpulab.emulator.memory_faults import has_wrapped
from gpulab.emulator.script import Memory
from gpulab.errors import SolutionError, UnavailableError
from gpulab.worker import channel
from gpulab.worker.emulated import EmulatedTask
from gpulab.worker.task import Case, Task
from gpulab.worker.workspace import GUARD

LARGEST_INT = 2**31 - 1


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    task = Task(request, result)
    for case in task.cases:
        task.bind(case)
    result["resources"] = task.resources()
    if request.get("emulating") and any(map(_can_overflow, task.cases)):
        with contextlib.suppress(UnavailableError):  # the emulator's own pass has said why
            _try_last_blocks(EmulatedTask(request, {}, "sampling"))


def _can_overflow(case: Case) -> bool:
    return any(buffer.nbytes > LARGEST_INT for buffer in case.program.plan.buffers)


def _try_last_blocks(task: EmulatedTask) -> None:
    """The arrays hold zeros and most blocks never run, so only an index that wraps is believed."""
    cases = list(filter(_can_overflow, task.cases))
    task.build(cases)
    for case in cases:
        channel.running(f"emulating the last blocks of {case.label}", case.limit)
        legend = task.legend(case)
        entries = legend.script.run(Memory(-1, [0] * len(case.program.plan.buffers), GUARD))
        wrapped = list(filter(has_wrapped, entries))
        if found := faults.findings(wrapped, legend, case.problem.describe()):
            raise SolutionError(*found)
