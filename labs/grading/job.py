"""The unit of grading: one team's code for one lab, and the verdict on it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from gpulab.catalog.convolution import Convolution
from gpulab.catalog.lab import Lab
from gpulab.catalog.labs import find_lab
from gpulab.cells.notebooks import LabCells
from gpulab.errors import Finding
from gpulab.machine.gpu import Device
from gpulab.network.architecture import NETWORKS
from gpulab.store.record import digest

# Raise this when a change to the grader's cases or rules makes old verdicts incomparable.
METHOD = 1


@dataclass(frozen=True)
class Job:
    """All that another machine needs. The same code from two teams is one job."""

    cells: LabCells
    companions: tuple[LabCells, ...]  # the team's other labs that this one calls
    network: str
    hidden: tuple[Convolution, ...]
    baseline: str | None  # None if its speed earns nothing
    class_seed: str
    # The rest cannot change a verdict, and is no part of the key.
    reference: tuple[LabCells, ...]  # its cells and their companions; none in a handout
    stand_in: Device  # whose limits apply where there is no GPU
    private: tuple[Path, ...]

    @property
    def lab(self) -> Lab:
        return find_lab(self.cells.lab, NETWORKS[self.network])

    @cached_property
    def key(self) -> str:
        code = [[cells.lab, cells.texts] for cells in (self.cells, *self.companions)]
        hidden = [problem.to_json() for problem in self.hidden]
        return digest([METHOD, code, self.network, hidden, self.baseline])

    @property
    def seed(self) -> str:
        return digest([self.class_seed, self.key])[:32]


@dataclass(frozen=True)
class Verdict:
    status: Literal["passed", "failed", "not done", "ungraded"]
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    # For the marker alone, since it may tell of a hidden shape.
    detail: str = ""
    ran_on: Literal["", "cpu", "emulator", "gpu"] = ""
    machine: str = ""
    seconds: float | None = None  # both layers, at full batch
    baseline_seconds: float | None = None  # on the same GPU
    plan: str = ""  # the hash of one case's plan
    seed: str = ""
    confined: bool = True
    round: int = 0  # how many regrades had begun when it was made

    @property
    def speed_up(self) -> float | None:
        timed = self.seconds and self.baseline_seconds
        return (self.baseline_seconds or 0) / (self.seconds or 1) if timed else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Verdict":
        findings = tuple(map(Finding.from_json, data["findings"]))
        return replace(cls(**data), findings=findings, notes=tuple(data["notes"]))
