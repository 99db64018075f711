"""Checking every case, and timing those that ask for it. The first failure ends the job."""

import math
import statistics
from typing import Any

from gpulab.catalog.lab import ONCE
from gpulab.worker.task import Case, Task
from gpulab.worker.trial import Trial

TIME_PER_CASE = 0.5  # seconds; slower work is repeated less often


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    task = Task(request, result)
    result["cases"] = []
    for case in task.cases:
        if case.timed and "control" not in result:
            result["control"] = task.backend.control()
        result["cases"].append(_evaluate(task, case, request["repeats"], result))
    if "control" in result:
        result["control"] += task.backend.control()


def _evaluate(task: Task, case: Case, repeats: list[int], result: dict[str, Any]) -> dict[str, Any]:
    problem = case.problem
    row: dict[str, Any] = {"label": case.label, "problem": problem.to_json()}
    row["description"] = problem.describe()
    with task.prepared(case) as (workspace, runners):
        trials = [Trial(case, workspace, runner, task.backend, result) for runner in runners]
        if not case.timed:
            runs = trials * (1 + task.untrusted)  # a second run shows an output that was kept
            return {**row, "error": max(trial.run_and_verify()[1] for trial in runs)}
        timings = []
        for trial in trials:
            timings.append(_time(trial, *repeats, verify_each=task.untrusted))
            if (checksum := problem.checksum(workspace.read)) is not None:
                timings[-1]["checksum"] = checksum
    best = min(timings, key=lambda timing: statistics.median(timing["seconds"]))
    if not case.on_gpu:
        row["busy_cores"] = trials[timings.index(best)].busy_cores
    work = {"bytes": problem.bytes, "flops": problem.flops, "steps": len(case.program.plan.steps)}
    return row | work | best


def _time(trial: Trial, fewest: int, most: int, *, verify_each: bool) -> dict[str, Any]:
    if (fewest, most) == ONCE:
        only, error = trial.run_and_verify()
        return {"seconds": [only], "error": error, "setting": trial.runner.setting}
    trial.workspace.new_inputs()
    warm_up = trial.run(note=" (warming up)")
    if trial.runner.setting:  # a library's first call is its search for an algorithm
        warm_up = trial.run(note=" (warming up)")
    repeats = max(fewest, min(most, math.ceil(TIME_PER_CASE / warm_up)))
    seconds = []
    for repeat in range(1, repeats):
        note = f" ({repeat} of {repeats})"
        if verify_each:  # or a kernel that counts its calls could work only in the last
            seconds.append(trial.run_and_verify(note)[0])
        else:
            trial.workspace.new_inputs()
            seconds.append(trial.run(note=note))
    last, error = trial.run_and_verify(note=f" ({repeats} of {repeats})")
    return {"seconds": [*seconds, last], "error": error, "setting": trial.runner.setting}
