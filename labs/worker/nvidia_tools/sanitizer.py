"""Running compute-sanitizer's tools."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gpulab import settings
from gpulab.errors import Finding, SolutionError, UnavailableError
from gpulab.worker import channel
from gpulab.worker.nvidia_tools import sanitizer_log
from gpulab.worker.nvidia_tools.programs import SANITIZER
from gpulab.worker.nvidia_tools.sanitizer_findings import Reading
from gpulab.worker.nvidia_tools.wrapping import Replay
from gpulab.worker.task import Task
from gpulab.worker.workspace import GUARD

LIMIT, EXAMPLES_LIMIT = 90.0, 8.0  # seconds
COMMON = ("--demangle", "no", "--show-backtrace", "device", "--max-connections", "64")
TOOLS = {
    # Without padding, a read past one array may land in the next, and be allowed.
    "memcheck": ("--padding", str(GUARD), "--report-api-errors", "no", "--print-limit", "1000"),
    "racecheck": ("--print-limit", "0"),
    "synccheck": ("--print-limit", "1000"),
    "initcheck": ("--print-limit", "1000"),
}
MOST_EXAMPLES = 2000
EXAMPLES = ("--racecheck-report", "hazard", "--print-limit", str(MOST_EXAMPLES))


class Run(Replay):
    def __init__(
        self, program: str, tool: str, options: Sequence[str], request: dict[str, Any], parent: Path
    ) -> None:
        self.tool = tool
        folder = Path(tempfile.mkdtemp(prefix=f"{tool}-", dir=parent))
        self._log_file = folder / "log.txt"  # apart from what the kernel prints
        log = ("--log-file", str(self._log_file).replace("%", "%%"))
        super().__init__([program, "--tool", tool, *COMMON, *options, *log], request, folder)

    @property
    def log(self) -> str:
        return self._log_file.read_text(errors="replace") if self._log_file.exists() else ""

    @property
    def clean(self) -> bool:
        log = self.log
        silent = sanitizer_log.fault_count(log) == 0 and not sanitizer_log.trouble(log)
        return self.finished and silent

    def reading(self, task: Task, hazards: str = "") -> Reading:
        return Reading(task, self.log, self.reply.get("result", {}).get("addresses", []), hazards)


def sanitize(
    request: dict[str, Any], task: Task, result: dict[str, Any], tools: Sequence[str] = (*TOOLS,)
) -> None:
    """Raises what is found. It returns only if every tool saw every case, and found nothing."""
    program, result["version"] = SANITIZER.find()
    result["tools"] = list(tools)
    task.wait_for_turn()  # one for all the tools, which run side by side
    request = request | {"has_turn": True}
    with tempfile.TemporaryDirectory(prefix="gpulab-") as folder, ExitStack() as running:

        def start(tool: str, options: Sequence[str]) -> Run:
            return running.enter_context(Run(program, tool, options, request, Path(folder)))

        def finish(run: Run) -> Run:
            channel.preparing(f"running compute-sanitizer's {run.tool}")
            run.wait(LIMIT * settings.patience())
            return run

        runs = [finish(run) for run in [start(tool, TOOLS[tool]) for tool in tools]]
        findings: list[Finding] = []
        for position, run in enumerate(runs):
            # They may have been in each other's way: some GPUs take one process at a time.
            if len(runs) > 1 and _never_began(run) and not any(map(_never_began, runs[:position])):
                run = runs[position] = finish(start(run.tool, TOOLS[run.tool]))
            found = run.reading(task).findings()
            if any(finding.kind == "race" for finding in found):
                found = _with_examples(run, start("racecheck", EXAMPLES), task)
            findings += [finding for finding in found if not _follows_from(finding, findings)]
        if findings:
            raise SolutionError(*findings)
        for run in runs:
            if not run.clean:
                _explain(run)


def _with_examples(races: Run, examples: Run, task: Task) -> list[Finding]:
    """Listing single hazards is very slow, and goes on after the last one that it may print."""

    def has_enough() -> bool:
        log = examples.log
        is_full = log.count("hazard detected") >= MOST_EXAMPLES
        return is_full or races.reading(task, log).has_every_example()

    channel.preparing("finding the threads of a race with compute-sanitizer")
    examples.wait(EXAMPLES_LIMIT * settings.patience(), has_enough)
    return races.reading(task, examples.log).findings()


def _never_began(run: Run) -> bool:
    return "result" not in run.reply and not run.overran


def _follows_from(finding: Finding, earlier: list[Finding]) -> bool:
    """The other tools see a stray access too, and call it something else."""
    stray = {line for other in earlier if other.kind == "out-of-bounds" for line in other.lines}
    repeated = any((other.kind, other.lines) == (finding.kind, finding.lines) for other in earlier)
    return repeated or bool(finding.lines) and stray.issuperset(finding.lines)


def _explain(run: Run) -> None:
    if run.overran:
        raise UnavailableError(
            f"compute-sanitizer's {run.tool} had not finished after "
            f"{LIMIT * settings.patience():g} s. Look for an endless loop, or a barrier that some "
            "threads skip. If the machine is only slow, set GPULAB_PATIENCE=3."
        )
    cause = sanitizer_log.trouble(run.log)
    if not cause or "Target application" in cause:
        run.raise_own_error()
        if run.findings:
            raise SolutionError(*run.findings)
    others = (e.headline for e in sanitizer_log.entries(run.log) if not e.headline.isupper())
    cause = cause or next(others, None) or run.last_words()
    raise UnavailableError(
        f"compute-sanitizer's {run.tool} did not check the code ({cause.rstrip('.')}). It does not "
        "work in some sandboxes, or if it is older than the driver: name another version in "
        "GPULAB_SANITIZER, or use another machine."
    )
