"""Every case under each of compute-sanitizer's tools."""

from typing import Any

from gpulab.worker.nvidia_tools.sanitizer import sanitize
from gpulab.worker.task import Task


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    task = Task(request, result)
    for case in task.cases:
        task.bind(case)
    result["cases"] = [{"label": c.label, "description": c.problem.describe()} for c in task.cases]
    sanitize(request, task, result)
