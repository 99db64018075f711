"""Tracing through CUPTI. It slows every later launch, so it needs a worker of its own."""

from typing import Any

from gpulab import turns
from gpulab.worker import channel
from gpulab.worker.activity import summarise
from gpulab.worker.gpu.tracer import Tracer
from gpulab.worker.inference import infer
from gpulab.worker.task import Task
from gpulab.worker.trial import Trial


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    tracer = Tracer()
    if request["whole_program"]:
        with tracer.tracing("whole program"):
            infer(request, result, traced=True)
    else:
        _profile_cases(Task(request, result), tracer, result)
    turns.give_up()
    channel.preparing("summarising the trace")
    result.update(summarise(tracer.sections))


def _profile_cases(task: Task, tracer: Tracer, result: dict[str, Any]) -> None:
    for case in task.cases:
        with task.prepared(case) as (workspace, (runner, *_)):
            Trial(case, workspace, runner, task.backend, result).run_and_verify(" (warming up)")
            workspace.poison()
            runner.before()
            doing = f"tracing {runner.name} on {case.problem.describe()}"
            channel.running(doing, channel.SET_UP_LIMIT)
            with tracer.tracing(case.label):
                task.backend.settle()  # CUPTI allocates its buffers during the first calls it sees
                tracer.forget_so_far()
                task.backend.complete(runner.run, doing)
            runner.after()
    result["resources"] = task.resources()
