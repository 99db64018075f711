"""A request, unpacked: the cases to run, and the means to run each of them."""

import importlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from gpulab import turns
from gpulab.catalog.labs import LAB_PEERS, problem_from_json
from gpulab.catalog.problem import Problem
from gpulab.cells.notebooks import LabCells
from gpulab.errors import Finding, SolutionError
from gpulab.machine.gpu import MAX_GRID, Device
from gpulab.plan.libraries import library_of
from gpulab.plan.model import Launch, Plan
from gpulab.toolchain import blas
from gpulab.worker import channel
from gpulab.worker.backend import Backend, CpuBackend
from gpulab.worker.mirror import Mirror
from gpulab.worker.ordering import require_order
from gpulab.worker.program import Program, bind, compile_plans
from gpulab.worker.runners import Conv2dRunner, PlanRunner, PythonRunner, Runner, unpickled
from gpulab.worker.workspace import Workspace

# One run of a solution may take this many seconds, plus its work at these very low rates.
GRACE = 10
SLOWEST_GPU_FLOPS, SLOWEST_CPU_FLOPS, SLOWEST_BANDWIDTH = 4e9, 2e8, 2e8


@dataclass
class Case:
    label: str
    problem: Problem
    program: Program
    timed: bool
    on_gpu: bool
    limit: float = field(init=False)  # seconds for one run

    def __post_init__(self) -> None:
        rate = SLOWEST_GPU_FLOPS if self.on_gpu else SLOWEST_CPU_FLOPS
        seconds = self.problem.flops / rate + self.problem.bytes / SLOWEST_BANDWIDTH
        self.limit = round((GRACE + seconds) * self.problem.slowness)


class Task:
    def __init__(self, request: dict[str, Any], result: dict[str, Any]) -> None:
        self._request = request
        self.untrusted = bool(request.get("untrusted"))  # a submission, as against one's own code
        self.device = Device(**request["device"]) if request["device"] else None
        on_gpu = self.device is not None
        channel.preparing("reading the plans")
        plans = [Plan.loads(case["plan"]) for case in request["cases"]]
        programs = compile_plans(plans, self.device, request.get("emulating", False))
        self.cases = [
            Case(case["label"], problem_from_json(case["problem"]), program, case["timed"], on_gpu)
            for case, program in zip(request["cases"], programs, strict=True)
        ]
        notes = [warning for case in self.cases for warning in case.program.warnings()]
        result["notes"] = list(dict.fromkeys(notes + self._batch_limits()))
        if any(library_of(source) for plan in plans for source in plan.sources):
            result["library"] = blas.find().name

    @property
    def backend(self) -> Backend:
        self.wait_for_turn()
        return _backend(self.device)

    def wait_for_turn(self) -> None:
        if not (self.device and turns.is_due()) or self._request.get("has_turn"):
            return
        # Importing takes seconds, which no other chapter need wait for.
        with suppress(ImportError):
            importlib.import_module("torch" if "peer" in self._request else "cupy")
        channel.waiting(turns.WAITING)
        turns.take()
        channel.preparing("starting on the GPU")

    def bind(self, case: Case) -> None:
        try:
            bind(case.program, self.device, self._request["scratch_budget"])
            if case.problem.has_ordered_streams:
                require_order(case.program)
        except SolutionError as error:
            first = error.findings[0]
            message = f"{first.message}\n(For {case.problem.describe()}.)"
            raise SolutionError(Finding(first.kind, message)) from None

    @contextmanager
    def prepared(self, case: Case) -> Iterator[tuple[Workspace, list[Runner]]]:
        """The case's arrays, and one runner; or, for a library, one for each of its settings."""
        channel.preparing(f"preparing {case.label}")
        if not case.program.arguments:
            self.bind(case)
        with self.workspace(case) as workspace, ExitStack() as held:
            yield workspace, self._runners(case, workspace, held)

    def workspace(self, case: Case) -> Workspace:
        seed = self._request.get("seed") and f"{self._request['seed']} {case.label}"
        return Workspace(case.program.plan.buffers, self.backend.allocate, seed, case.problem)

    def _runners(self, case: Case, workspace: Workspace, held: ExitStack) -> list[Runner]:
        if self.untrusted and self.device is None:
            from gpulab.worker.apart import ApartRunner

            cells = self._request.get("cells") and LabCells.from_json(self._request["cells"])
            mirror = held.enter_context(Mirror(workspace))
            return [ApartRunner(case.problem, case.program, cells, mirror)]
        if "python" in self._request:
            return [PythonRunner(unpickled(self._request["python"]), case.problem, workspace)]
        if "conv2d" in self._request:
            return [Conv2dRunner(self._request["conv2d"], workspace)]
        if self._request.get("peer") in LAB_PEERS:
            peer, _ = LAB_PEERS[self._request["peer"]]
            module = importlib.import_module(f"gpulab.worker.{peer.module}")
            return list(getattr(module, peer.function)(case.problem, workspace))
        if self._request.get("peer") == "torch-conv":
            from gpulab.worker.cpu_peer import torch_runners

            return torch_runners(workspace)
        if "peer" in self._request:
            from gpulab.worker.peers import cudnn_runners

            return cudnn_runners(workspace)
        return [PlanRunner(case.program, workspace, self.backend)]

    def resources(self) -> list[dict[str, Any]]:
        return [
            {"case": case.label, **row}
            for case in self.cases
            if self.device
            for row in case.program.resources(self.device)
        ]

    def _batch_limits(self) -> list[str]:
        return [
            f"{step.name} has the batch on grid {axis}, so it cannot take more than "
            f"{MAX_GRID[1]:,} images. Grid x has room for two billion."
            for case in self.cases
            if (batch := getattr(case.problem, "B", 0)) > 5_000
            for step in case.program.plan.steps[:10]
            if isinstance(step, Launch)
            for axis, size in zip("yz", step.grid[1:], strict=True)
            if size == batch
        ]


@cache
def _backend(device: Device | None) -> Backend:
    if device is None:
        return CpuBackend()
    from gpulab.worker.gpu.backend import GpuBackend

    return GpuBackend(device)
