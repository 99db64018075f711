"""PyTorch and cuDNN, in float32, as the peers of the reader's code."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab.errors import UnavailableError
from gpulab.machine import cpu
from gpulab.network.weights import Weights
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace


def pytorch(on_gpu: bool) -> Any:
    try:
        import torch
    except ImportError:
        raise UnavailableError("PyTorch is not installed. Run `make install`.") from None
    if on_gpu and not torch.cuda.is_available():
        raise UnavailableError(
            f"PyTorch {torch.__version__} cannot use this GPU. Install its build for your driver's "
            "CUDA version; docs/install.md says how."
        )
    torch.set_grad_enabled(False)
    torch.set_num_threads(cpu.cores())
    torch.backends.cudnn.allow_tf32 = False  # by default its "float32" keeps 10 bits of 23
    return torch


class CudnnRunner(Runner):
    """Autotuned, with input and output in `layout`. Converting them is not held against it."""

    name = "cuDNN"

    def __init__(self, workspace: Workspace, layout: str) -> None:
        self._torch = torch = pytorch(on_gpu=True)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.benchmark_limit = 0  # try every algorithm
        torch.cuda.empty_cache()
        self.setting = layout
        self._layout = torch.channels_last if layout == "NHWC" else torch.contiguous_format
        self._y, *self._given = (
            torch.as_tensor(workspace.array(i), device="cuda") for i in range(3)
        )
        self._inputs: list[Any] = []
        self._output = None

    def before(self) -> None:
        self._inputs = [tensor.to(memory_format=self._layout) for tensor in self._given]

    def run(self) -> None:
        try:
            self._output = self._torch.nn.functional.conv2d(*self._inputs)
        except self._torch.OutOfMemoryError:
            raise UnavailableError("cuDNN ran out of GPU memory. Try fewer images.") from None

    def after(self) -> None:
        self._y.copy_(self._output)
        self._inputs, self._output = [], None


def cudnn_runners(workspace: Workspace) -> list[Runner]:
    return [CudnnRunner(workspace, layout) for layout in ("NCHW", "NHWC")]


class TorchNetwork:
    """The whole network as a framework's user would run it: default settings, but float32."""

    def __init__(self, weights: Weights, on_gpu: bool, warm_up: bool) -> None:
        self._torch = pytorch(on_gpu)
        from gpulab.network.torch_model import build_model

        self._device, self._warm_up = "cuda" if on_gpu else "cpu", warm_up
        self._model: Any = build_model(weights).to(self._device)
        self._seconds: dict[int, float] = defaultdict(float)
        for index, layer in enumerate(map(self._model.get_submodule, ("conv1", "conv2"))):
            layer.register_forward_pre_hook(lambda *_, i=index: self._tick(i, -1))
            layer.register_forward_hook(lambda *_, i=index: self._tick(i, +1))

    def _tick(self, layer: int, sign: int) -> None:
        if self._device == "cuda":
            self._torch.cuda.synchronize()
        self._seconds[layer] += sign * time.perf_counter()

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[Any], list[float]]:
        try:
            x = self._torch.from_numpy(images).to(self._device)[:, None].float()
            for _ in range(1 + self._warm_up):
                self._seconds.clear()
                labels = self._model(x).argmax(dim=1)
        except self._torch.OutOfMemoryError:
            raise UnavailableError("PyTorch ran out of GPU memory. Try fewer images.") from None
        return labels.cpu().numpy(), [self._seconds[0], self._seconds[1]]

    def gpu_memory(self) -> int:
        return int(self._torch.cuda.max_memory_allocated()) if self._device == "cuda" else 0
