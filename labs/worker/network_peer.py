"""The whole network in PyTorch, in float32, from pinned images to pinned labels."""

from typing import Any

from gpulab.catalog.fusion import Inference
from gpulab.errors import UnavailableError
from gpulab.worker.peers import pytorch
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace

CHUNKS = (2_500, 1_000)  # images; each is tried, in both layouts


class TorchInference(Runner):
    """Autotuned, pooling before tanh, and with each chunk's copy under the last one's kernels."""

    name = "PyTorch's network"

    def __init__(self, workspace: Workspace, layout: str, chunk: int) -> None:
        self._torch = torch = pytorch(on_gpu=True)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.benchmark_limit = 0  # try every algorithm
        torch.backends.cuda.matmul.allow_tf32 = False
        self.setting = f"{layout}, chunks of {chunk:,}"
        self._chunk, self._copying = chunk, torch.cuda.Stream()
        self._layout = torch.channels_last if layout == "NHWC" else torch.contiguous_format
        self._labels, self._images = (torch.from_numpy(workspace.array(i)) for i in range(2))
        self._given = [torch.as_tensor(workspace.array(i), device="cuda") for i in range(2, 8)]
        self._weights: list[Any] = []

    def before(self) -> None:
        filters = [k.to(memory_format=self._layout) for k in self._given[:2]]
        self._weights = [*filters, *self._given[2:]]

    def run(self) -> None:
        torch, computing = self._torch, self._torch.cuda.current_stream()
        parts = zip(self._images.split(self._chunk), self._labels.split(self._chunk), strict=True)
        try:
            for images, labels in parts:
                with torch.cuda.stream(self._copying):
                    arrived = images.to("cuda", non_blocking=True)
                computing.wait_stream(self._copying)
                arrived.record_stream(computing)
                labels.copy_(labels_of(torch, arrived, self._weights), non_blocking=True)
        except torch.OutOfMemoryError:
            raise UnavailableError("PyTorch ran out of GPU memory.") from None


def labels_of(torch: Any, images: Any, weights: list[Any]) -> Any:
    functional, (k1, k2, w1, b1, w2, b2) = torch.nn.functional, weights
    pooled = functional.max_pool2d(functional.conv2d(images[:, None].float(), k1), 2).tanh_()
    hidden = functional.linear(functional.conv2d(pooled, k2).flatten(1), w1, b1).tanh_()
    return functional.linear(hidden, w2, b2).argmax(dim=1).int()


def runners(problem: Inference, workspace: Workspace) -> list[Runner]:
    chunks = dict.fromkeys(min(chunk, problem.B) for chunk in (*CHUNKS, 10_000))
    return [TorchInference(workspace, layout, n) for n in chunks for layout in ("NCHW", "NHWC")]
