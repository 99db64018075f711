"""The whole network on the test images, with a solution as its convolutions, or as all of it."""

import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab import units
from gpulab.catalog.convolution import Convolution
from gpulab.catalog.fusion import Inference
from gpulab.catalog.problem import MEAN_SQUARE, Problem
from gpulab.errors import Finding, Kind, SolutionError
from gpulab.network import dataset, stages
from gpulab.network.weights import Weights, load_weights
from gpulab.worker import channel
from gpulab.worker.backend import Backend
from gpulab.worker.emulated import EmulatedTask
from gpulab.worker.runners import Runner
from gpulab.worker.task import Case, Task
from gpulab.worker.verify.comparison import compare
from gpulab.worker.verify.damage import stray_writes
from gpulab.worker.verify.description import describe
from gpulab.worker.workspace import Workspace


@dataclass(frozen=True)
class OnRealData(Convolution):
    gain: float = 1.0  # how much larger its outputs are than those of a check's inputs

    @property
    def scale(self) -> float:
        return super().scale * self.gain


class SolutionNetwork:
    """Unless it is being traced, it verifies a sample of each layer's output."""

    def __init__(self, task: Task, weights: Weights, traced: bool) -> None:
        self._task, self._weights, self._traced = task, weights, traced
        self._gpu_memory = 0
        self._verified: set[Problem] = set()
        self.findings: list[Finding] = []

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[Any], list[float]]:
        """The predicted labels, and each convolution's seconds."""
        xp, weights = self._task.backend.xp, self._weights
        cases = [c for c in self._task.cases if c.program.plan.buffers[0].shape[0] == len(images)]
        x = xp.asarray(images)[:, None]
        pooled, first = self._layer(cases[0], x, weights.conv1, stages.activate_and_pool)
        labels, second = self._layer(
            cases[1], pooled, weights.conv2, lambda xp, y: stages.classify(xp, y, weights)
        )
        return labels if xp is np else labels.get(), [first, second]

    def _layer(self, case: Case, x: Any, k: NDArray[Any], follow: Any) -> tuple[Any, float]:
        backend = self._task.backend
        with self._task.prepared(case) as (workspace, (runner,)):
            workspace.array(1)[...] = x
            workspace.array(2)[...] = backend.xp.asarray(k)
            seconds = _timed_run(case, workspace, runner, backend, self._traced)
            if not (self._traced or self.findings or case.problem in self._verified):
                self._verify(case, workspace)
            with np.errstate(invalid="ignore"):
                output = follow(backend.xp, workspace.array(0))
            backend.complete(lambda: None, f"finishing {case.label}")
            if case.on_gpu:
                held = sum(b.nbytes for b in workspace.buffers if b.memory == "device")
                held += backend.xp.get_default_memory_pool().total_bytes()
                self._gpu_memory = max(self._gpu_memory, held)
        return output, seconds

    def _verify(self, case: Case, workspace: Workspace) -> None:
        """Rounding is for the accuracy to judge; this finds outputs that are simply wrong."""
        self._verified.add(case.problem)
        ends = [range(b, b + 1) for b in sorted({0, workspace.buffers[0].shape[0] - 1})]
        x = np.concatenate([workspace.read("x", end) for end in ends])
        k = workspace.read("k", range(workspace.buffers[2].shape[0]))
        gain = math.sqrt(np.mean(x**2) * np.mean(k**2)) / MEAN_SQUARE
        self.findings += stray_writes(workspace, case)
        comparison = compare(OnRealData(**asdict(case.problem), gain=gain or 1), workspace, ends)
        if not comparison.roughly_right:
            kind: Kind = "unwritten" if comparison.unwritten.any() else "wrong-output"
            advice = f"So {case.label} has no op time. gpulab.check finds the likely cause."
            self.findings.append(Finding(kind, f"{describe(comparison)}\n{advice}"))

    def gpu_memory(self) -> int:
        return self._gpu_memory


class WholeNetwork:
    """A solution that goes from the images to the labels by itself."""

    def __init__(self, task: Task, weights: Weights, traced: bool) -> None:
        self._task, self._weights, self._traced = task, weights, traced
        self._gpu_memory = 0
        self.labels: list[int] = []

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[Any], list[float]]:
        backend = self._task.backend
        case = next(
            c for c in self._task.cases if c.program.plan.buffers[0].shape[0] == len(images)
        )
        with self._task.prepared(case) as (workspace, (runner,)):
            workspace.array(1)[...] = images
            for index, values in enumerate(self._weights.arrays.values(), start=2):
                workspace.array(index)[...] = backend.xp.asarray(values)
            seconds = _timed_run(case, workspace, runner, backend, self._traced)
            if not self._traced and (findings := stray_writes(workspace, case)):
                raise SolutionError(*findings)
            if not (self._traced or self.labels):
                assert isinstance(case.problem, Inference)
                case.problem.judge(workspace.read)
            held = sum(b.nbytes for b in workspace.buffers if b.memory == "device")
            self._gpu_memory = max(self._gpu_memory, held * case.on_gpu)
            labels = workspace.array(0).copy()
        self.labels += labels.tolist()
        return labels, [seconds]

    def gpu_memory(self) -> int:
        return self._gpu_memory


def _timed_run(
    case: Case, workspace: Workspace, runner: Runner, backend: Backend, traced: bool
) -> float:
    doing = f"running {runner.name} on {case.problem.describe()}"
    channel.running(doing, 2 * case.limit)
    warm_up = case.on_gpu and not traced
    for _ in range(1 + warm_up):
        # Filling the output also has the system map its pages, which is no part of the op time.
        backend.complete(lambda: None if traced else workspace.poison(), doing)
        start = time.perf_counter()
        backend.complete(runner.run, doing)
        seconds = time.perf_counter() - start
    channel.running(f"finishing {case.label}", channel.SET_UP_LIMIT)
    return seconds


def infer(request: dict[str, Any], result: dict[str, Any], traced: bool) -> None:
    """Batch by batch, until the images or the allowed seconds are used up."""
    channel.preparing("loading the images and the weights")
    weights = load_weights(request["weights"] and Path(request["weights"]))
    images, labels = dataset.load_test_set(request["images"])
    on_gpu = bool(request["device"])
    network: Any
    if "peer" in request:
        from gpulab.worker.peers import TorchNetwork

        network = TorchNetwork(weights, on_gpu, warm_up=on_gpu and not traced)
    else:
        emulating = request.get("emulating")
        task = EmulatedTask(request, result, "plain") if emulating else Task(request, result)
        if isinstance(task, EmulatedTask):
            task.build(task.cases)
        is_whole = isinstance(task.cases[0].problem, Inference)
        network = (WholeNetwork if is_whole else SolutionNetwork)(task, weights, traced)
    done, correct, op_times, start = 0, 0, np.zeros(1), time.monotonic()
    while done < len(images) and not (done and time.monotonic() - start > request["seconds"]):
        channel.preparing("classifying", f"{done:,} of {units.count(len(images), 'image')} done")
        batch = slice(done, done + request["batch"])
        predicted, seconds = network(dataset.enlarge(images[batch], weights.network.side))
        correct += int((predicted == labels[batch]).sum())
        op_times = op_times + seconds
        done += len(predicted)
    result.update(
        images=done,
        asked=len(images),
        batch=request["batch"],
        accuracy=correct / done,
        op_times=op_times.tolist(),
        gpu_memory=network.gpu_memory(),
    )
    if isinstance(network, WholeNetwork):
        result["labels"] = "".join(map(str, network.labels))
    if findings := getattr(network, "findings", None):
        raise SolutionError(*findings)
