"""conv2d under autograd. The gradients are PyTorch's own."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import grad


class Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, k: Tensor, convolve: Callable[[Any, Any], Tensor]) -> Tensor:
        y = convolve(x, k)
        ctx.save_for_backward(x, k)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (x, k), (for_x, for_k, _) = ctx.saved_tensors, ctx.needs_input_grad

        dx = grad.conv2d_input(x.shape, k, dy) if for_x else None
        return dx, grad.conv2d_weight(x, k.shape, dy) if for_k else None, None
