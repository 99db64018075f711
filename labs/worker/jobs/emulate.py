"""Checking every case on the emulator, and counting if asked. The smallest failure is reported."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field
from typing import Any

from gpulab.emulator import clues, counts
from gpulab.errors import Finding, SolutionError
from gpulab.machine import cpu
from gpulab.worker import channel
from gpulab.worker.emulated import EmulatedRunner, EmulatedTask
from gpulab.worker.task import Case
from gpulab.worker.trial import Trial
from gpulab.worker.verify.causes import PRECISION

STREAMS_IN_ORDER = (
    "The emulator ran the streams one after another, so it cannot tell whether they need an event "
    "between them."
)


@dataclass
class Verdict:
    case: Case
    runner: EmulatedRunner
    error: float = 0.0
    findings: tuple[Finding, ...] = ()
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def is_only_rounded(self) -> bool:
        return bool(self.findings) and all(PRECISION in f.message for f in self.findings)


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    mode = request.get("mode", "counting" if request["counting"] else "checking")
    task = EmulatedTask(request, result, mode)
    task.bind(task.cases[0])  # a wrong argument is worth more than "needs a GPU"
    task.build(task.cases)
    result.update(cases=[], sources=[], kernels=[])
    result["notes"] += [STREAMS_IN_ORDER] * any(map(_has_streams, task.cases))
    channel.preparing("emulating", "on the emulator")
    rounded = []
    with ThreadPoolExecutor(cpu.cores()) as pool:
        try:
            for verdict in _verdicts(task, pool):
                print(verdict.runner.legend.script.printed, end="")
                # Half precision is refused last, since a kernel that uses it may have worse faults.
                if verdict.findings and not verdict.is_only_rounded:
                    _fail(verdict, result)
                rounded += [verdict] * verdict.is_only_rounded
                _record(verdict, result)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            task.cancel()
    if rounded and not request["counting"]:
        _fail(rounded[0], result)


def _has_streams(case: Case) -> bool:
    streams = {getattr(step, "stream", 0) for step in case.program.plan.steps} - {0}
    return len(streams) > 1 and not case.problem.has_ordered_streams


def _verdicts(task: EmulatedTask, pool: ThreadPoolExecutor) -> Iterator[Verdict]:
    """In the cases' order; but an endless loop at once, or every case would wait for its own."""
    # The first case is where most faults show, and the largest sets how long all of them take.
    first, *others = task.cases
    order = [first, *sorted(others, key=lambda case: -case.problem.flops)]
    futures = {case.label: pool.submit(_judge, task, case) for case in order}
    waiting = [futures[case.label] for case in task.cases]
    for finished in as_completed(futures.values()):
        while waiting and waiting[0].done():
            yield waiting.pop(0).result()
        findings = () if finished.exception() else finished.result().findings
        if any(finding.kind == "timeout" for finding in findings):
            yield finished.result()


def _judge(task: EmulatedTask, case: Case) -> Verdict:
    with task.prepared(case) as (workspace, (runner,)):
        assert isinstance(runner, EmulatedRunner)
        verdict = Verdict(case, runner)
        trial = Trial(case, workspace, runner, task.backend, verdict.result)
        try:
            _, verdict.error = trial.run_and_verify()
        except SolutionError as error:
            verdict.findings = tuple(
                clues.with_lines(finding, runner.entries, runner.legend)
                for finding in error.findings
            )
    return verdict


def _fail(verdict: Verdict, result: dict[str, Any]) -> None:
    result.update(verdict.result)
    raise SolutionError(*verdict.findings)


def _record(verdict: Verdict, result: dict[str, Any]) -> None:
    runner, case, problem = verdict.runner, verdict.case, verdict.case.problem
    about = {"label": case.label, "problem": problem.to_json(), "description": problem.describe()}
    result["cases"].append(about | {"error": verdict.error})
    for kernel in counts.by_kernel(runner.entries, runner.legend):
        result["sources"].append(asdict(case.program.plan.sources[kernel["source"]]))
        where = {"case": case.label, "description": problem.describe()}
        result["kernels"].append(kernel | where | {"source": len(result["sources"]) - 1})
