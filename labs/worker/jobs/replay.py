"""Running each case once and judging nothing, for a tool that watches this process."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from gpulab.plan.model import Buffer
from gpulab.worker.backend import Action, Backend
from gpulab.worker.task import Task
from gpulab.worker.workspace import Allocator, Workspace


class ExactWorkspace(Workspace):
    """With no guard bands, which the sanitizer would take for parts of the arrays."""

    def _add(self, buffer: Buffer, allocate: Allocator) -> None:
        self._allocations.append(allocate(buffer.memory, max(buffer.nbytes, 1)))
        self.regions.append(self._allocations[-1].region)


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    """With "profiled", a list of steps for each case, a case ends at the last of its steps."""
    task = Task(request, result)
    result["addresses"] = []
    # Under the sanitizer nothing is freed early, so that an address names one array of one case.
    with ExitStack() as allocated:
        for number, case in enumerate(task.cases):
            task.bind(case)
            workspace = ExactWorkspace(case.program.plan.buffers, task.backend.allocate)
            allocated.enter_context(workspace)
            result["addresses"].append([region.address for region in workspace.regions])
            workspace.new_inputs()
            actions = task.backend.actions(case.program, workspace)
            doing = f"running {case.program.names()} on {case.problem.describe()}"
            if "profiled" in request:
                _profile(actions, request["profiled"][number], task.backend, doing)
                workspace.free()
            else:
                task.backend.complete(partial(_in_turn, actions), doing)


def _in_turn(actions: Sequence[Action]) -> None:
    for action in actions:
        action()


def _profile(actions: list[Action], steps: list[int], backend: Backend, doing: str) -> None:
    from gpulab.worker.gpu.runtime import runtime

    done = 0
    for step in steps:
        backend.complete(partial(_in_turn, actions[done:step]), doing)
        runtime.profilerStart()
        backend.complete(actions[step], doing)
        runtime.profilerStop()
        done = step + 1
