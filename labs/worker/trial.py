"""One solution on one case: running it, timing it and judging what it wrote."""

import math
import time
from dataclasses import dataclass
from typing import Any

from gpulab.catalog.judged import Judged
from gpulab.errors import Finding, SolutionError
from gpulab.worker import channel
from gpulab.worker.backend import Backend
from gpulab.worker.runners import Runner
from gpulab.worker.task import Case
from gpulab.worker.verify.causes import likely_cause
from gpulab.worker.verify.comparison import Comparison, compare
from gpulab.worker.verify.damage import changed_inputs, stray_writes
from gpulab.worker.verify.description import describe, error_map
from gpulab.worker.workspace import Workspace

AT_SCALE = (
    "The small cases passed, so look for an index that no longer fits in an int (2,147,483,647): "
    "cast the first factor to size_t."
)


@dataclass
class Trial:
    case: Case
    workspace: Workspace
    runner: Runner
    backend: Backend
    # Where a failure leaves its error map, beside the cases that passed.
    result: dict[str, Any]
    # Over all its runs: this process's CPU time, and the elapsed time.
    _busy: float = 0.0
    _elapsed: float = 0.0

    @property
    def busy_cores(self) -> float:
        return self._busy / self._elapsed

    def run(self, spared: str | None = None, note: str = "") -> float:
        """Run once on the current inputs. Returns the seconds, synchronised on both sides."""
        doing = f"running {self.runner.name} on {self.case.problem.describe()}{note}"
        self.workspace.poison(spared)
        self.runner.before()
        channel.running(doing, self.case.limit if not self.runner.setting else channel.SET_UP_LIMIT)
        self.backend.settle()
        cpu_start = time.process_time()
        start = time.perf_counter()
        self.backend.complete(self.runner.run, doing)
        seconds = time.perf_counter() - start
        self._busy += time.process_time() - cpu_start
        self._elapsed += seconds
        self.runner.after()
        return seconds

    def run_and_verify(self, note: str = "") -> tuple[float, float]:
        """Returns the seconds and the relative error, or raises what was found."""
        self.workspace.new_inputs()
        before = self.workspace.checksums()
        try:
            seconds = self.run(note=note)
        except SolutionError as error:
            raise SolutionError(*map(self._at_scale, error.findings)) from None
        channel.running(f"comparing the output for {self.case.label}", channel.SET_UP_LIMIT)
        findings = stray_writes(self.workspace, self.case) + changed_inputs(self.workspace, before)
        if isinstance(self.case.problem, Judged):
            if findings:
                raise SolutionError(*findings)
            return seconds, self.case.problem.judge(self.workspace.read)
        comparison = compare(self.case.problem, self.workspace)
        right = comparison.roughly_right if self.runner.may_round else comparison.passed
        # Once an input has changed, the reference computed from it means nothing.
        if not right and not any(f.kind == "input-modified" for f in findings):
            findings.append(self._diagnose(comparison))
        if findings:
            raise SolutionError(*findings)
        return seconds, comparison.relative_error

    def _diagnose(self, comparison: Comparison) -> Finding:
        self.result["map"] = error_map(comparison)

        def again(spared: str | None) -> Comparison:
            self.run(spared)
            return compare(self.case.problem, self.workspace, comparison.spans)

        kind, cause = likely_cause(comparison, self.workspace, self.case.program.plan, again)
        return self._at_scale(Finding(kind, f"{describe(comparison)}\nLikely cause: {cause}"))

    def _at_scale(self, finding: Finding) -> Finding:
        buffers = self.workspace.buffers
        overflows = any(math.prod(buffer.shape) >= 2**31 for buffer in buffers)
        if overflows and self.result.get("cases"):
            return Finding(finding.kind, f"{finding.message}\n{AT_SCALE}", finding.lines)
        return finding
