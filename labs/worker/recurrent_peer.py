"""torch.nn.RNN and torch.nn.LSTM on the CPU, as the peers of the reader's C."""

from typing import Any

from gpulab.catalog.recurrent import LSTM, Recurrence
from gpulab.worker.cpu_peer import keep_freed_memory
from gpulab.worker.peers import pytorch
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace


class TorchRecurrence(Runner):
    """In inference mode. Copying the weights in and the output out is not held against it."""

    name = "PyTorch's recurrent layer"

    def __init__(self, problem: Recurrence, workspace: Workspace) -> None:
        self._torch = torch = pytorch(on_gpu=False)
        arrays = [torch.from_numpy(workspace.array(i)) for i in range(len(workspace.buffers))]
        self._y, self._x, self._weights = arrays[0], arrays[1], arrays[2:6]
        is_lstm, states = problem.G == LSTM, tuple(state[None] for state in arrays[6:])
        self._state = states if is_lstm else states[0]
        layer = torch.nn.LSTM if is_lstm else torch.nn.RNN
        self._layer = layer(problem.I, problem.H).requires_grad_(False).eval()
        self.setting = "oneDNN" if is_lstm and torch.backends.mkldnn.is_available() else "native"
        self._output: Any = None

    def before(self) -> None:
        for parameter, values in zip(self._layer.parameters(), self._weights, strict=True):
            parameter.copy_(values)

    def run(self) -> None:
        with self._torch.inference_mode():
            self._output = self._layer(self._x, self._state)[0]

    def after(self) -> None:
        self._y.copy_(self._output)
        self._output = None


def runners(problem: Recurrence, workspace: Workspace) -> list[Runner]:
    keep_freed_memory()
    return [TorchRecurrence(problem, workspace)]
