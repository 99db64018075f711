"""The whole network on the test images, with a solution as its two convolutions."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab import units
from gpulab.network import dataset, stages
from gpulab.network.weights import Weights, load_weights
from gpulab.worker import channel
from gpulab.worker.task import Case, Task


class SolutionNetwork:
    def __init__(self, task: Task, weights: Weights, warm_up: bool) -> None:
        self._task, self._weights, self._warm_up = task, weights, warm_up
        self._gpu_memory = 0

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
            doing = f"running {runner.name} on {case.problem.describe()}"
            channel.running(doing, 2 * case.limit)
            for _ in range(1 + self._warm_up):
                # Clearing y also has the system map its pages, which is no part of the op time.
                backend.complete(lambda: workspace.array(0).fill(0), doing)
                start = time.perf_counter()
                backend.complete(runner.run, doing)
                seconds = time.perf_counter() - start
            channel.running(f"finishing {case.label}", channel.SET_UP_LIMIT)
            output = follow(backend.xp, workspace.array(0))
            backend.complete(lambda: None, doing)
            if self._task.device:
                held = sum(b.nbytes for b in workspace.buffers if b.memory == "device")
                held += backend.xp.get_default_memory_pool().total_bytes()
                self._gpu_memory = max(self._gpu_memory, held)
        return output, seconds

    def gpu_memory(self) -> int:
        return self._gpu_memory


def infer(request: dict[str, Any], result: dict[str, Any], warm_up: bool) -> None:
    """Batch by batch, until the images or the allowed seconds are used up."""
    channel.preparing("loading the images and the weights")
    weights = load_weights(request["weights"] and Path(request["weights"]))
    images, labels = dataset.load_test_set(request["images"])
    on_gpu = bool(request["device"])
    network: Any
    if "peer" in request:
        from gpulab.worker.peers import TorchNetwork

        network = TorchNetwork(weights, on_gpu, warm_up and on_gpu)
    else:
        network = SolutionNetwork(Task(request, result), weights, warm_up and on_gpu)
    done, correct, op_times, start = 0, 0, np.zeros(2), time.monotonic()
    while done < len(images) and not (done and time.monotonic() - start > request["seconds"]):
        channel.preparing("classifying", f"{done:,} of {units.count(len(images), 'image')} done")
        batch = slice(done, done + request["batch"])
        predicted, seconds = network(dataset.enlarge(images[batch], weights.network.side))
        correct += int((predicted == labels[batch]).sum())
        op_times += seconds
        done += len(predicted)
    result.update(
        images=done,
        asked=len(images),
        batch=request["batch"],
        accuracy=correct / done,
        op_times=op_times.tolist(),
        gpu_memory=network.gpu_memory(),
    )
