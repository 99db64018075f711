"""Turning the class's work into jobs, and running those that have no verdict yet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from gpulab import project, units
from gpulab.catalog.labs import LABS
from gpulab.cells import starters
from gpulab.cells.notebooks import LabCells
from gpulab.cells.solution import references
from gpulab.cells.sync import reference_cells
from gpulab.coursework.course_file import GPU_CONVOLUTIONS
from gpulab.coursework.rubric import LabItem, Rubric
from gpulab.errors import Finding, UnavailableError
from gpulab.grading import sandbox
from gpulab.grading.job import Job, Verdict
from gpulab.grading.judging import judge, own_gpu, ungraded
from gpulab.grading.ledger import Ledger
from gpulab.grading.teams import Entrant
from gpulab.grading.work import Work
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure.cluster import completed
from gpulab.store.folder import Store

CALLS_ANOTHER_LAB = re.compile(r"""\bsolution\(\s*(?:lab\s*=\s*)?["']([\w-]+)""")
NOT_FOUND = "No notebook has this lab's cells. The first line of each must name the lab."
CORES_FOR_EACH_GPU_JOB = 4  # so that the emulator leaves a core to whoever is timing


class Examiner:
    def __init__(self, rubric: Rubric, ledger: Ledger, private: Sequence[Path]) -> None:
        self._rubric, self._ledger, self._private = rubric, ledger, tuple(private)
        recorded = Store(project.data_folder() / "measurements").devices()
        self._stand_in = next(iter(recorded), GENERIC)  # as on a student's laptop
        self._references = {item.name: _reference(item) for item in rubric.labs}
        course = rubric.course
        rewarded = (course.through(m.name).labs for m in course.milestones if m.speed)
        self._timed = {lab for labs in rewarded for lab in labs if lab in GPU_CONVOLUTIONS}

    def verdicts(self, work: Work) -> dict[str, Verdict]:
        never_run = Verdict("ungraded", detail="It has not been run.")
        tasks = {item.name: self._task(item, work) for item in self._rubric.labs}
        return {
            lab: self._ledger.verdict(task.key) or never_run if isinstance(task, Job) else task
            for lab, task in tasks.items()
        }

    def run(self, teams: Sequence[Entrant], scheduler: str | None, regrade: bool) -> None:
        ((_, gpu),) = completed(own_gpu, [None], scheduler)
        if isinstance(gpu, UnavailableError):
            raise gpu
        # Counted, so that a plain rerun finishes a regrade that was interrupted.
        regrades = (self._ledger.recall("regrades") or {"begun": 0})["begun"] + regrade
        self._ledger.keep("regrades", {"begun": regrades})
        total = sum(1 for _ in self._missing(teams, bool(gpu), regrades))
        where = f"on the {gpu.name}" if gpu else "with no GPU, so speed is not measured"
        print(f"Running {units.count(total, 'lab')} {where}." if total else "No lab needs running.")
        threads = cpu.cores() // (CORES_FOR_EACH_GPU_JOB if gpu else 1)
        threads = max(1, min(threads, cpu.free_memory() // sandbox.MEMORY))
        jobs = self._missing(teams, bool(gpu), regrades)
        for number, (job, result) in enumerate(completed(judge, jobs, scheduler, threads), 1):
            verdict = ungraded(result) if isinstance(result, UnavailableError) else result
            earlier = self._ledger.verdict(job.key)
            self._ledger.keep_verdict(job.key, _reconciled(verdict, earlier, regrades))
            print(f"[{number}/{total}] {job.cells.lab}: {verdict.status}", flush=True)

    def _missing(self, teams: Sequence[Entrant], gpu: bool, regrades: int) -> Iterator[Job]:
        seen = set()
        for team in teams:
            work = self._ledger.work(team.receipt)
            for job in (self._task(item, work) for item in self._rubric.labs):
                if isinstance(job, Job) and job.key not in seen:
                    seen.add(job.key)
                    verdict = self._ledger.verdict(job.key)
                    if not verdict or verdict.round < regrades or not _is_final(verdict, job, gpu):
                        yield job

    def _task(self, item: LabItem, work: Work) -> Job | Verdict:
        """A verdict if there is nothing to run."""
        lab, course = item.name, self._rubric.course
        if lab in work.unclear:
            return Verdict("failed", (Finding("compile", work.unclear[lab]),))
        if lab not in work.labs or starters.is_untouched(lab, work.labs[lab]):
            return Verdict("not done", notes=(NOT_FOUND,) * (lab not in work.labs))
        called = _with_those_it_calls(lab, work.labs)
        # Under the book's name for the notebook, so that renaming it changes no message.
        cells = [LabCells(name, f"{item.chapter}.ipynb", tuple(work.labs[name])) for name in called]
        hidden = [h.problem for h in course.hidden if lab in (h.labs or [lab])]
        return Job(
            cells=cells[0],
            companions=tuple(cells[1:]),
            network=course.network,
            hidden=tuple(hidden) if LABS[lab].takes_any_shape else (),
            baseline=course.speed.baseline if lab in self._timed else None,
            class_seed=self._ledger.seed,
            reference=self._references[lab],
            stand_in=self._stand_in,
            private=self._private,
        )


def _with_those_it_calls(lab: str, labs: Mapping[str, Sequence[str]]) -> list[str]:
    called = [lab]
    for caller in called:
        named = CALLS_ANOTHER_LAB.findall("\n".join(labs[caller]))
        called += sorted(set(named) & set(labs) - set(called))
    return called


def _reference(item: LabItem) -> tuple[LabCells, ...]:
    if starters.in_handout() or item.name not in references():
        return ()
    labs = _reference_texts()
    called = _with_those_it_calls(item.name, labs)
    return tuple(LabCells(lab, "the reference", labs[lab]) for lab in called)


@cache
def _reference_texts() -> dict[str, tuple[str, ...]]:
    return {lab: tuple(reference_cells(lab).values()) for lab in references()}


def _is_final(verdict: Verdict, job: Job, gpu: bool) -> bool:
    """Whether this machine has nothing to add."""
    if verdict.status == "ungraded":
        return False
    if not gpu or verdict.status == "failed" or verdict.ran_on == "cpu":
        return True
    return verdict.ran_on == "gpu" and (job.baseline is None or verdict.seconds is not None)


def _reconciled(verdict: Verdict, earlier: Verdict | None, regrades: int) -> Verdict:
    """A lesser or a failing machine undoes nothing, and the noise of a new time moves no mark."""
    if earlier is None or earlier.status == "ungraded":
        return replace(verdict, round=regrades)
    if verdict.status == "ungraded":
        return earlier
    lesser = (verdict.ran_on, earlier.ran_on) == ("emulator", "gpu")
    retimed = verdict.status == earlier.status and earlier.seconds is not None
    return replace(earlier if lesser or retimed else verdict, round=regrades)
