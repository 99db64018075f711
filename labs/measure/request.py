"""A request for one measurement, and its two forms for a given machine: a key and a message."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from gpulab import settings
from gpulab.catalog.problem import Problem
from gpulab.cells import python_work
from gpulab.files import read_text
from gpulab.machine import cpu
from gpulab.machine.cpu import Processor
from gpulab.machine.gpu import Device
from gpulab.measure.subject import Subject
from gpulab.plan.libraries import library_of
from gpulab.plan.model import Plan
from gpulab.store.record import digest

# Raise this when a change to checking, timing or profiling makes old results incomparable.
METHOD = 1
PEER_SOURCES = ("worker/peers.py", "network/torch_model.py")


class Case(NamedTuple):
    label: str
    problem: Problem
    timed: bool = False

    def message(self, plan: Plan) -> dict[str, Any]:
        problem = self.problem.to_json()
        return {"label": self.label, "problem": problem, "timed": self.timed, "plan": plan.dumps()}


@dataclass(frozen=True)
class Request:
    kind: str
    job: str
    subject: Subject
    cases: Callable[[int], list[Case]]  # given the machine's bytes of memory
    detail: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)  # for the job, and part of the key
    local: dict[str, Any] = field(default_factory=dict)  # for the job, but paths and the like
    own_worker: bool = False
    reuse: bool = False  # whether this machine's earlier measurement will do
    emulated: bool = False  # whether it is for the emulator
    # The emulator's version: a check runs it first, and others when they find no GPU's answer.
    emulation: "Request | None" = None
    needs_gpu: bool = False  # whether the job uses a GPU, although the subject does not

    @property
    def on_gpu(self) -> bool:
        return self.needs_gpu or self.subject.on_gpu

    @property
    def title(self) -> str:
        return f"{self.kind} of {self.subject.title}" + f", {self.detail}" * bool(self.detail)


class Traced:
    """A request, with its launcher traced for one GPU or, given None, for a CPU.

    That is this one, unless `host` gives another and its free memory.
    """

    def __init__(
        self, request: Request, device: Device | None, host: tuple[Processor, int] | None = None
    ) -> None:
        self.request, self.device = request, device
        self.machine: Device | Processor = device or (host[0] if host else cpu.processor())
        memory = device.memory if device else host[1] if host else cpu.free_memory()
        self.cases = request.cases(memory)
        subject = request.subject
        self.plans = [subject.plan(case.problem, device) for case in self.cases]
        self._python = subject.solution.forward if subject.is_python else None
        self._pickled = self._python and python_work.pickled(self._python, subject.options)

    @property
    def uses_libraries(self) -> bool:
        """Whether it needs a worker of its own, in which libraries get every core."""
        subject = self.request.subject
        linked = any(library_of(source) for plan in self.plans for source in plan.sources)
        return subject.is_python or bool(subject.solution.peer) or linked

    @cached_property
    def identity(self) -> dict[str, Any]:
        subject = self.request.subject
        identity = {
            "method": METHOD,
            "kind": self.request.kind,
            "cases": [
                {**case.problem.to_json(), "timed": case.timed, "plan": plan.digest()}
                for case, plan in zip(self.cases, self.plans, strict=True)
            ],
            "scratch_budget": subject.lab.scratch_budget,
            **self.request.parameters,
        }
        if self._python:
            # A GPU's measurement is looked up on other computers, under other Pythons.
            portable = self.request.on_gpu
            identity["python"] = python_work.fingerprint(self._python, subject.options, portable)
        if subject.solution.conv2d:
            identity["conv2d"] = subject.solution.conv2d
        if subject.solution.peer:
            own = [f"worker/{subject.lab_peer.module}.py"] if subject.lab_peer else []
            files = [*PEER_SOURCES, *own]
            texts = [read_text(Path(__file__).parents[1] / name) for name in files]
            identity["peer"] = [subject.solution.peer, digest(texts)]
        return identity

    @cached_property
    def key(self) -> str:
        return digest([self.identity, asdict(self.machine)])

    def message(self, job: str) -> dict[str, Any]:
        subject = self.request.subject
        cases = [case.message(plan) for case, plan in zip(self.cases, self.plans, strict=True)]
        code = {"python": self._pickled, "peer": subject.solution.peer}
        code["conv2d"] = subject.solution.conv2d if job == "evaluate" else None
        return {
            "job": job,
            "device": self.device and asdict(self.device),
            "cases": cases,
            "scratch_budget": subject.lab.scratch_budget,
            **{name: value for name, value in code.items() if value},
            "emulating": self.request.emulated or (job == "validate" and settings.emulating()),
            "patience": settings.patience(),
            **self.request.parameters,
            **self.request.local,
        }
