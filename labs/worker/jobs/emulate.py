"""Checking every case on the emulator, and counting if asked. The first failure ends the job."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from gpulab import units
from gpulab.emulator import counts
from gpulab.emulator.wording import line_name, listing
from gpulab.errors import Finding, SolutionError
from gpulab.machine import cpu
from gpulab.worker import channel
from gpulab.worker.emulated import EmulatedRunner, EmulatedTask
from gpulab.worker.task import Case
from gpulab.worker.trial import Trial


@dataclass
class Verdict:
    runner: EmulatedRunner
    error: float = 0.0
    findings: tuple[Finding, ...] = ()
    result: dict[str, Any] = field(default_factory=dict)


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    task = EmulatedTask(request, result, "counting" if request["counting"] else "checking")
    task.bind(task.cases[0])  # a wrong argument is worth more than "needs a GPU"
    task.build(task.cases)
    result.update(cases=[], sources=[], kernels=[])
    channel.preparing("emulating", "on the emulator")
    # The first case is where most faults show, and the largest sets how long all of them take.
    first, *others = task.cases
    order = [first, *sorted(others, key=lambda case: -case.problem.flops)]
    with ThreadPoolExecutor(cpu.cores()) as pool:
        verdicts = {case.label: pool.submit(_judge, task, case) for case in order}
        try:
            for case in task.cases:
                _record(case, verdicts[case.label].result(), result)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            task.cancel()


def _judge(task: EmulatedTask, case: Case) -> Verdict:
    with task.prepared(case) as (workspace, (runner,)):
        assert isinstance(runner, EmulatedRunner)
        verdict = Verdict(runner)
        try:
            _, verdict.error = Trial(
                case, workspace, runner, task.backend, verdict.result
            ).run_and_verify()
        except SolutionError as error:
            verdict.findings = tuple(_with_lines(f, runner) for f in error.findings)
    return verdict


def _with_lines(finding: Finding, runner: EmulatedRunner) -> Finding:
    """No access was at fault, so the nearest thing to a faulty line is the output's store."""
    if finding.lines or finding.kind not in ("wrong-output", "unwritten"):
        return finding
    legend, entries, words = runner.legend, runner.entries, [finding.message]
    lines = []
    for entry in (entry for entry in entries if entry["kind"] == "absent-lane"):
        source, line = legend.build(entry).source, legend.line(entry)
        if finding.kind == "wrong-output" and line not in lines:
            lines.append(line)
            words.append(
                f"The shuffle at {line_name(source, line)} reads a lane that has exited or is not "
                "in its mask. That value is undefined: is it used?"
            )
    stores = legend.stores_of_output(entries)
    for build in {id(build): build for build, _ in stores}.values():
        own = [line for owner, line in stores if owner is build]
        names = units.listing([line_name(build.source, line) for line in sorted(own)])
        words += [f"Work back from the store at {names}:", *listing(build.source, own)]
        lines += own
    return replace(finding, message="\n".join(words), lines=tuple(sorted(set(lines))))


def _record(case: Case, verdict: Verdict, result: dict[str, Any]) -> None:
    runner, problem = verdict.runner, case.problem
    print(runner.legend.script.printed, end="")
    if verdict.findings:
        result.update(verdict.result)
        raise SolutionError(*verdict.findings)
    about = {"label": case.label, "problem": problem.to_json(), "description": problem.describe()}
    result["cases"].append(about | {"error": verdict.error})
    for kernel in counts.by_kernel(runner.entries, runner.legend):
        result["sources"].append(asdict(case.program.plan.sources[kernel["source"]]))
        where = {"case": case.label, "description": problem.describe()}
        result["kernels"].append(kernel | where | {"source": len(result["sources"]) - 1})
