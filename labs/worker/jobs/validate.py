"""All that can be said without running: compile errors, arguments, limits and resources."""

from typing import Any

from gpulab.worker.task import Task


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    task = Task(request, result)
    for case in task.cases:
        task.bind(case)
    result["resources"] = task.resources()
