"""PyTorch's convolution on the CPU, as the peer of the reader's C."""

import ctypes
from typing import Any

from gpulab.worker.peers import pytorch
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's names for them


class TorchConvolution(Runner):
    """With input and output in `layout`. Converting them is not held against it."""

    name = "PyTorch's convolution"

    def __init__(self, workspace: Workspace, layout: str) -> None:
        self._torch, self.setting = pytorch(on_gpu=False), layout
        self._y, *self._given = (self._torch.from_numpy(workspace.array(i)) for i in range(3))
        self._inputs: list[Any] = []
        self._output: Any = None

    def before(self) -> None:
        torch, (x, k) = self._torch, self._given
        layout = torch.channels_last if self.setting == "NHWC" else torch.contiguous_format
        self._inputs = [x.to(memory_format=layout), k.to(memory_format=layout)]
        if self.setting == "blocked":  # oneDNN's own
            self._inputs = [tensor.to_mkldnn() for tensor in self._inputs]

    def run(self) -> None:
        self._output = self._torch.nn.functional.conv2d(*self._inputs)

    def after(self) -> None:
        self._y.copy_(self._output.to_dense())
        self._inputs, self._output = [], None


def torch_runners(workspace: Workspace) -> list[Runner]:
    keep_freed_memory()
    layouts = ["NCHW", "NHWC", *["blocked"] * pytorch(on_gpu=False).backends.mkldnn.is_available()]
    return [TorchConvolution(workspace, layout) for layout in layouts]


def keep_freed_memory() -> None:
    """Or each call would fault in a fresh output, page by page, which a solution's never does."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, -1)
