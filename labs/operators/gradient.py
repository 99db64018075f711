"""The recurrent operators' gradient, in PyTorch's own arithmetic: ours is only a forward pass."""

from typing import Any

import torch
from torch import Tensor


def remember(ctx: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
    ctx.save_for_backward(output if isinstance(output, Tensor) else output[0], *inputs)


def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
    y, *inputs = ctx.saved_tensors
    return tuple(through_time(list(gradients), y, inputs))


# An operator itself, so that torch.compile does not unroll the steps.
@torch.library.custom_op("gpulab::through_time", mutates_args=())
def through_time(gradients: list[Tensor], y: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    """From the gradients of y, and of an LSTM's last cell state, to those of the inputs."""
    with torch.autocast(y.device.type, enabled=False):
        return [gradient.contiguous() for gradient in _through_time(gradients, y, *inputs)]


@through_time.register_fake
def _(gradients: list[Tensor], y: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    return [tensor.new_empty(tensor.shape) for tensor in inputs]


def _through_time(
    gradients: list[Tensor],
    y: Tensor,
    x: Tensor,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Tensor,
    bias_hh: Tensor,
    h_0: Tensor,
    c_0: Tensor | None = None,
) -> list[Tensor]:
    before = torch.cat([h_0, y[:-1]])
    dz = y.new_empty(*y.shape[:2], len(weight_hh))  # d is "the gradient of"; z is the gates' sums
    dh, dc = torch.zeros_like(y[0]), gradients[-1][0]
    if c_0 is not None:
        i, f, g, o = (x @ weight_ih.T + before @ weight_hh.T + bias_ih + bias_hh).chunk(4, dim=2)
        i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
        c = [c_0[0]]
        for t in range(len(y)):
            c.append(f[t] * c[t] + i[t] * g[t])
    for t in reversed(range(len(y))):
        dh = dh + gradients[0][t]
        if c_0 is None:
            dz[t] = dh * (1 - y[t] ** 2)
        else:
            squashed = c[t + 1].tanh()
            dc = dc + dh * o[t] * (1 - squashed**2)
            di, df = dc * g[t] * i[t] * (1 - i[t]), dc * c[t] * f[t] * (1 - f[t])
            dg, do = dc * i[t] * (1 - g[t] ** 2), dh * squashed * o[t] * (1 - o[t])
            dz[t], dc = torch.cat([di, df, dg, do], dim=1), dc * f[t]
        dh = dz[t] @ weight_hh
    rows = dz.flatten(0, 1).T
    weights = [rows @ x.flatten(0, 1), rows @ before.flatten(0, 1), rows.sum(1), rows.sum(1)]
    return [dz @ weight_ih, *weights, dh[None], *([] if c_0 is None else [dc[None]])]
