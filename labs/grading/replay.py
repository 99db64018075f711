"""Replaying one job's plans: the book's cases, then a long batch, and the hidden shapes last."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from gpulab import settings
from gpulab.cells.solution import Solution
from gpulab.errors import Finding, SolutionError, UnavailableError
from gpulab.grading import baseline
from gpulab.grading.extra_cases import long_cases, twice
from gpulab.grading.job import Job, Verdict
from gpulab.grading.sandbox import ConfinedWorker, Sandbox
from gpulab.grading.tracing import trace
from gpulab.machine import cpu
from gpulab.machine.gpu import Device
from gpulab.measure import kinds
from gpulab.measure.gpu_lock import sole_use
from gpulab.measure.request import Case
from gpulab.measure.subject import Subject
from gpulab.plan.model import Plan
from gpulab.worker.client import Worker

NEEDS_A_GPU = "This needs a GPU"
# With no line to point at, a busy or a failing machine can cause these as well.
ACCIDENTS = ("timeout", "crash", "compile", "launch")
FOR_THE_OPERATOR = re.compile(r"\s*If the machine is only slow[^\n]*")
MOST_LONG_BUFFERS = 1_000  # each has guard bands, which outweigh a tiny image
UNWATCHED = "The emulator does not run this code, so races were not looked for."
SOME_UNTRIED = "Some of this lab's cases need a GPU. Only the others were tried."
HIDDEN = (
    "It passes the book's cases, but not a shape that only the grader tries. Does it assume "
    "something of B, C, M, H, W or K that the lab does not promise?"
)
SECOND_RUN = "It is right once, but not when it is run again on new inputs. Is anything kept?"
Planned = list[tuple[Case, Plan]]


class HiddenFailure(SolutionError):
    """Its message may tell of the shape, since the submission can choose what a message says."""


class Replay:
    def __init__(self, job: Job, gpu: Device | None) -> None:
        self._job, self._lab = job, job.lab
        self._gpu = gpu if self._lab.runs_on == "gpu" else None
        self._device = gpu or job.stand_in
        self._subject = Subject(Solution(lab=self._lab.name), self._lab, {})
        self._verdict = Verdict("passed", seed=job.seed)
        self.may_be_accident = False

    def verdict(self) -> Verdict:
        """Raises UnavailableError when this machine cannot tell."""
        try:
            if self._lab.runs_on != "gpu":
                self._on_cpu()
            elif self._gpu:
                self._on_gpu(self._gpu)
            else:
                self._on_emulator_alone()
        except SolutionError as error:
            told = (replace(f, message=FOR_THE_OPERATOR.sub("", f.message)) for f in error.findings)
            self._learn(status="failed", findings=tuple(told))
            self.may_be_accident = any(f.kind in ACCIDENTS and not f.lines for f in error.findings)
            if isinstance(error, HiddenFailure):
                self._learn(findings=(Finding("wrong-output", HIDDEN),), detail=str(error))
        return self._verdict

    def _on_cpu(self) -> None:
        self._learn(ran_on="cpu", machine=cpu.processor().name)
        small, long = self._traced(kinds.small_cases(self._subject), long_cases(self._lab))
        with self._judge() as judge:
            self._ask(judge, "evaluate", small)
            self._try_long(judge, "evaluate", long)
            self._try_hidden(judge, "evaluate")

    def _on_emulator_alone(self) -> None:
        full = kinds.benchmark(self._subject, None).cases(self._device.memory)
        small, large, long = self._traced(self._emulated(), full, long_cases(self._lab))
        with self._judge() as judge:
            try:
                self._ask(judge, "emulate", small)
            except UnavailableError:
                self._ask(judge, "validate", large)  # this may still settle it
                raise
            self._ask(judge, "validate", large)
            self._try_twice(judge, *small[0])
            self._try_long(judge, "emulate", long)
            self._try_hidden(judge, "emulate")
        if self._lab.gpu_checks:
            self._note(SOME_UNTRIED)

    def _try_twice(self, judge: Worker, case: Case, plan: Plan) -> None:
        try:
            self._ask(judge, "emulate", [(case, twice(plan))], mode="plain", scratch_budget=None)
        except SolutionError as error:
            first = error.findings[0]
            raise SolutionError(replace(first, message=f"{SECOND_RUN}\n{first.message}")) from None

    def _try_long(self, judge: Worker, job: str, planned: Planned) -> None:
        """`check` has no such case, so it judges the output alone: not the time, nor the memory."""
        try:
            if all(len(plan.buffers) <= MOST_LONG_BUFFERS for _, plan in planned):
                self._ask(judge, job, planned, mode="plain")
                return
        except SolutionError as error:
            first = error.findings[0]
            if first.kind != "timeout" and not (
                first.kind == "crash" and "of memory" in first.message
            ):
                raise
        self._note("A long batch took too much time or memory here, so it was not judged.")

    def _on_gpu(self, gpu: Device) -> None:
        timed = self._job.baseline is not None
        full = kinds.benchmark(self._subject, None).cases(gpu.memory)
        cases = [*kinds.small_cases(self._subject), *(c._replace(timed=timed) for c in full)]
        emulated, planned = self._traced(self._emulated(), cases)
        with self._judge() as judge:
            try:
                self._ask(judge, "emulate", emulated)
                self._try_hidden(judge, "emulate")
            except UnavailableError as error:
                if NEEDS_A_GPU not in str(error):
                    raise
                self._note(UNWATCHED)
        self._learn(ran_on="gpu", machine=gpu.name)
        with sole_use():
            with self._judge(gpu=True) as judge:
                result = self._ask(judge, "evaluate", planned)
                self._try_hidden(judge, "evaluate")
            if timed:
                self._time(result, gpu)

    def _time(self, result: dict[str, Any], gpu: Device) -> None:
        try:
            seconds = baseline.total_seconds(result)
            self._learn(seconds=seconds, baseline_seconds=baseline.seconds(self._job, gpu))
        except UnavailableError as error:
            self._learn(detail=f"Its speed was not measured. {error}")

    def _emulated(self) -> list[Case]:
        self._learn(ran_on="emulator")
        emulation = kinds.check(self._subject).emulation
        assert emulation
        return emulation.cases(0)

    def _traced(self, *groups: Sequence[Case]) -> list[Planned]:
        problems = list(dict.fromkeys(case.problem for group in groups for case in group))
        plans = dict(zip(problems, trace(self._job, problems, self._device), strict=True))
        if not self._verdict.plan and plans[problems[0]].steps:
            self._learn(plan=plans[problems[0]].digest())
        return [[(case, plans[case.problem]) for case in group] for group in groups]

    @cached_property
    def _hidden(self) -> Planned:
        """Traced in a process of their own, so that no other case's message can tell of them."""
        shapes = self._lab.as_asked(*self._job.hidden)
        return self._traced([Case(f"hidden {n}", shape) for n, shape in enumerate(shapes, 1)])[0]

    def _try_hidden(self, judge: Worker, job: str) -> None:
        """The last thing that a judge is asked."""
        try:
            if self._job.hidden:
                self._ask(judge, job, self._hidden)
        except SolutionError as error:
            raise HiddenFailure(*error.findings) from None

    @contextmanager
    def _judge(self, gpu: bool = False) -> Iterator[Worker]:
        with Sandbox(self._job.private, gpu) as sandbox:
            if self._lab.runs_on != "gpu":
                sandbox.hide_libraries(but=self._lab.library)
            elif not gpu:
                sandbox.lend_emulator()
            if self._lab.library == "torch":
                sandbox.lend_shared_memory()
            with ConfinedWorker(sandbox) as worker:
                yield worker

    def _ask(self, judge: Worker, job: str, planned: Planned, **more: Any) -> dict[str, Any]:
        lab = self._lab
        request = {
            "job": job,
            "device": asdict(self._device) if lab.runs_on == "gpu" else None,
            "cases": [case.message(plan) for case, plan in planned],
            "cells": asdict(self._job.cells) if lab.runs_on == "python" else None,
            "scratch_budget": lab.scratch_budget,
            "repeats": lab.repeats,
            "emulating": job != "evaluate",
            "counting": False,
            "patience": settings.patience(),
            "untrusted": True,
            "seed": self._job.seed,
        }
        reply = judge.ask(request | more)
        if reply.findings:
            raise SolutionError(*reply.findings)
        return reply.result

    def _learn(self, **facts: Any) -> None:
        self._verdict = replace(self._verdict, **facts)

    def _note(self, note: str) -> None:
        self._learn(notes=(*self._verdict.notes, note))
