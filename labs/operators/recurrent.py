"""`gpulab.rnn` and `gpulab.lstm`, and the operators that they call."""

import torch
from torch import Tensor

from gpulab.catalog.recurrent import LSTM, RNN, Recurrence
from gpulab.errors import UsageError
from gpulab.operators import gradient, on_cpu, on_gpu
from gpulab.operators.arguments import require_layer, require_tensors

NAMES = ("x", "weight_ih", "weight_hh", "bias_ih", "bias_hh", "h_0", "c_0")
FUNCTIONS = {RNN: "gpulab.rnn", LSTM: "gpulab.lstm"}


def rnn(
    x: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor | None = None,
    bias_hh: Tensor | None = None,
    hx: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """One layer of `torch.nn.RNN` with tanh, in float32 on a CPU or a GPU. Returns `output, h_n`.

    `x` is (steps, batch, inputs), and the initial state `hx` is (1, batch, hidden).
    """
    y = _rnn(*_completed(RNN, x, weight_ih, weight_hh, bias_ih, bias_hh, hx))
    return y, y[-1:].clone()


def lstm(
    x: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor | None = None,
    bias_hh: Tensor | None = None,
    hx: tuple[Tensor, Tensor] | None = None,
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """One layer of `torch.nn.LSTM`, in float32 on a CPU or a GPU. Returns `output, (h_n, c_n)`.

    `x` is (steps, batch, inputs), and the initial state `hx` is two of (1, batch, hidden).
    """
    if hx is not None and not (isinstance(hx, tuple | list) and len(hx) == 2):
        raise UsageError("gpulab.lstm takes the initial state as a pair: hx=(h_0, c_0).")
    states = (None, None) if hx is None else hx
    y, c_n = _lstm(*_completed(LSTM, x, weight_ih, weight_hh, bias_ih, bias_hh, *states))
    return y, (y[-1:].clone(), c_n)


def _completed(
    gates: int, x: Tensor, weight_ih: Tensor, weight_hh: Tensor, *optional: Tensor | None
) -> list[Tensor]:
    """The arguments, with zeros for the biases and states that were left out."""
    given = dict(zip(NAMES, (x, weight_ih, weight_hh, *optional), strict=False))
    required = {k: v for k, v in given.items() if v is not None or k in NAMES[:3]}
    require_tensors(FUNCTIONS[gates], required)
    # The operator checks the layer itself, and twice would show beside a short kernel. But the next
    # line needs these axes, and torch.compile would bury the operator's message.
    if x.dim() != 3 or weight_hh.dim() != 2 or torch.compiler.is_compiling():
        require_layer(FUNCTIONS[gates], gates, given)
    bias, state = (weight_hh.shape[0],), (1, x.shape[1], weight_hh.shape[1])
    pairs = zip(optional, (bias, bias, state, state), strict=False)
    return [x, weight_ih, weight_hh, *(x.new_zeros(s) if t is None else t for t, s in pairs)]


@torch.library.custom_op("gpulab::rnn", mutates_args=())
def _rnn(
    x: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor, bias_hh: Tensor, h_0: Tensor
) -> Tensor:
    return _forward(RNN, x, weight_ih, weight_hh, bias_ih, bias_hh, h_0)[0]


@torch.library.custom_op("gpulab::lstm", mutates_args=())
def _lstm(
    x: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor,
    bias_hh: Tensor,
    h_0: Tensor,
    c_0: Tensor,
) -> tuple[Tensor, Tensor]:
    return _forward(LSTM, x, weight_ih, weight_hh, bias_ih, bias_hh, h_0, c_0)


def _forward(gates: int, *given: Tensor) -> tuple[Tensor, Tensor]:
    y, c = _outputs(gates, *given)
    if y.numel():
        T, B, inputs = given[0].shape
        problem = Recurrence(T, B, inputs, y.shape[2], gates)
        (on_gpu if y.is_cuda else on_cpu).forward(problem, y, c, given)
    return y, c


def _outputs(gates: int, *given: Tensor) -> tuple[Tensor, Tensor]:
    """y and the cell state, not yet filled: all that torch.compile needs to know of them."""
    require_layer(FUNCTIONS[gates], gates, dict(zip(NAMES, given, strict=False)))
    x, h_0 = given[0], given[5]
    return x.new_empty(x.shape[0], *h_0.shape[1:]), x.new_empty(h_0.shape)


_rnn.register_fake(lambda *given: _outputs(RNN, *given)[0])
_lstm.register_fake(lambda *given: _outputs(LSTM, *given))
for _operator in (_rnn, _lstm):
    _operator.register_autograd(gradient.backward, setup_context=gradient.remember)
