"""torch.nn.RNN and torch.nn.LSTM on the GPU, where they call cuDNN, as the peers of our kernels."""

from contextlib import ExitStack
from typing import Any

from gpulab.catalog.recurrent import LSTM, Recurrence
from gpulab.errors import UnavailableError
from gpulab.worker.peers import pytorch
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace


class CudnnRecurrence(Runner):
    """In inference mode. Copying the weights in and the output out is not held against it."""

    name = "cuDNN's recurrent layer"
    setting = "float32"

    def __init__(self, problem: Recurrence, workspace: Workspace) -> None:
        self._torch = torch = pytorch(on_gpu=True)
        torch.cuda.empty_cache()
        count = len(workspace.buffers)
        arrays = [torch.as_tensor(workspace.array(i), device="cuda") for i in range(count)]
        self._y, self._x, self._weights = arrays[0], arrays[1], arrays[2:6]
        is_lstm, states = problem.G == LSTM, tuple(state[None] for state in arrays[6:])
        self._state = states if is_lstm else states[0]
        layer = torch.nn.LSTM if is_lstm else torch.nn.RNN
        self._layer = layer(problem.I, problem.H, device="cuda").requires_grad_(False).eval()
        self._layer.flatten_parameters()  # or cuDNN would gather them at every call
        self._output: Any = None
        self._mode = ExitStack()

    def before(self) -> None:
        for parameter, values in zip(self._layer.parameters(), self._weights, strict=True):
            parameter.copy_(values)
        self._mode.enter_context(self._torch.inference_mode())

    def run(self) -> None:
        try:
            self._output = self._layer(self._x, self._state)[0]
        except self._torch.OutOfMemoryError:
            raise UnavailableError("cuDNN ran out of GPU memory.") from None

    def after(self) -> None:
        self._mode.close()
        self._y.copy_(self._output)
        self._output = None


def runners(problem: Recurrence, workspace: Workspace) -> list[Runner]:
    return [CudnnRecurrence(problem, workspace)]
