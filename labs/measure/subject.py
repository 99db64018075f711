"""What is measured: a solution, in a lab, with the keywords for its launcher."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gpulab.catalog.lab import Lab, Peer
from gpulab.catalog.labs import ANY_CONVOLUTION, LAB_PEERS, LABS, find_lab
from gpulab.catalog.problem import Problem
from gpulab.cells import own_work
from gpulab.cells.solution import Solution, SolutionLike
from gpulab.errors import SolutionError, UsageError, fault
from gpulab.machine.gpu import GENERIC, Device
from gpulab.plan.model import Plan
from gpulab.plan.tracing import require_parameters, trace


@dataclass(frozen=True)
class Subject:
    solution: Solution
    lab: Lab
    options: Mapping[str, Any]

    @classmethod
    def of(cls, given: SolutionLike, lab: str | None, options: Mapping[str, Any]) -> "Subject":
        solution = own_work.as_it_stands(given)
        chosen = find_lab(lab or solution.lab or ANY_CONVOLUTION.name)
        # Every lab calls its launcher `forward`, so running cells out of order mixes them up.
        if solution.from_open_cell and solution.lab not in (None, chosen.name):
            raise UsageError(
                f"`forward` is at present the launcher of lab {solution.lab}, not of lab {lab}. "
                f"Run the cell that begins `# lab: {lab}` again, and then this one."
            )
        subject = cls(solution, chosen, options)
        if subject.lab_peer:
            if subject.lab_peer not in chosen.peers:
                raise UsageError(f"{solution.name} does not solve lab {lab}. Leave `lab` out.")
            if options:
                raise UsageError(f"{solution.name} is a library, and takes no launcher keywords.")
        elif solution.conv2d and options:
            raise UsageError('conv2d takes no launcher keywords. For fp16, name "conv2d-fp16".')
        elif solution.peer and (options or not chosen.is_convolution):
            raise UsageError(f"{solution.name} is a convolution, and takes no launcher keywords.")
        if own_work.calls_a_starter(solution) and subject._launches_nothing():
            return replace(subject, solution=own_work.not_done(solution))
        return subject

    def _launches_nothing(self) -> bool:
        forward, problem = self.solution.forward, self.lab.checks[-1]
        if forward is None or self.is_python:
            return False
        try:
            plan = trace(forward, problem.buffers(), GENERIC, problem.scalars(), self.options)
        except SolutionError:
            return False
        return not plan.steps

    @property
    def lab_peer(self) -> Peer | None:
        """The library that this is, if it is one that a lab names."""
        return LAB_PEERS[self.solution.peer][0] if self.solution.peer in LAB_PEERS else None

    @property
    def version(self) -> str:
        """Which of the book's versions this is, for its colour."""
        return self.solution.peer or ("conv2d" if self.solution.conv2d else self._own_lab.name)

    @property
    def _own_lab(self) -> Lab:
        """A solution keeps its name under another lab's rules."""
        return LABS.get(self.solution.lab or "", self.lab)

    @property
    def title(self) -> str:
        name = self.solution.name or self._own_lab.title
        keywords = ", ".join(f"{key}={value}" for key, value in self.options.items())
        return f"{name} ({keywords})" if keywords else name

    @property
    def is_python(self) -> bool:
        return self.lab.runs_on == "python"

    @cached_property
    def on_gpu(self) -> bool:
        if self.solution.peer and not self.lab_peer:
            return self.solution.peer in ("cudnn", "torch-gpu")
        if self.lab.runs_on or self.solution.missing:
            return self.lab.runs_on == "gpu"
        try:
            sources = self.plan(self.lab.checks[1], GENERIC).sources
        except SolutionError:  # it will be raised again, and reported, when measuring
            return True
        return not sources or any(source.language == "cuda" for source in sources)

    def plan(self, problem: Problem, device: Device | None) -> Plan:
        """For Python and for libraries, a plan of buffers alone."""
        buffers, forward = problem.buffers(), self.solution.forward
        if forward is None:
            return Plan(buffers)
        if self.is_python:
            require_parameters(forward, problem.parameters(), (), self.options)
            return Plan(buffers)
        with self.solution.in_use():
            plan = trace(forward, buffers, device or GENERIC, problem.scalars(), self.options)
        if not plan.steps:
            raise fault(
                "unwritten",
                f"For {problem.describe()}, the launcher launches nothing, so "
                f"{buffers[0].name} is never written.",
            )
        self.lab.require_own_work(plan)
        if not self.options:  # with a keyword, the reader may time it without
            self.lab.require_overlap(plan)
        return plan
