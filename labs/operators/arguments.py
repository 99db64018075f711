"""What the recurrent operators refuse. A kernel would read such arguments as if they were right."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.autograd import forward_ad

from gpulab.errors import UsageError


def require_tensors(function: str, given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if not isinstance(value, Tensor):
            raise UsageError(
                f"{function} takes tensors, but {name} is of type {type(value).__name__}. For a "
                "NumPy array, use torch.from_numpy."
            )
        if value.layout != torch.strided:
            raise UsageError(f"{function} takes dense tensors. Pass {name}.to_dense().")
        # PyTorch would drop the tangent without a word.
        if forward_ad.unpack_dual(value).tangent is not None:  # type: ignore[no-untyped-call]
            raise UsageError(
                f"{function} has no forward-mode derivative, but {name} carries a tangent. Use "
                "backward(), or torch.nn's module."
            )


def require_layer(function: str, gates: int, given: dict[str, Tensor | None]) -> None:
    tensors = {name: tensor for name, tensor in given.items() if tensor is not None}
    device = tensors["x"].device
    if device.type not in ("cpu", "cuda"):
        raise UsageError(
            f"{function} runs on the CPU or a CUDA GPU, but x is on {device}. Pass x.cpu()."
        )
    for name, tensor in tensors.items():
        if tensor.device != device:
            raise UsageError(
                f"{function} runs on one device, but x is on {device} and {name} is on "
                f"{tensor.device}. Pass {name}.to(x.device)."
            )
        if tensor.dtype != torch.float32:
            raise UsageError(
                f"{function} takes float32, but {name} is {tensor.dtype}. Pass {name}.float()."
            )
    x, weight_hh = tensors["x"], tensors["weight_hh"]
    if x.dim() != 3 or x.shape[0] == 0:
        raise UsageError(
            f"{function} takes x as (steps, batch, inputs), with at least one step, but its shape "
            f"is {tuple(x.shape)}. For a single sequence, pass x[:, None]."
        )
    rows = "4 × hidden" if gates == 4 else "hidden"
    if weight_hh.dim() != 2 or not 0 < weight_hh.shape[0] == gates * weight_hh.shape[1]:
        raise UsageError(
            f"{function} takes weight_hh as ({rows}, hidden), but its shape is "
            f"{tuple(weight_hh.shape)}. Is it from another kind of layer, or transposed?"
        )
    _, batch, inputs = x.shape
    height, hidden = weight_hh.shape
    wanted: tuple[int, ...]
    for name, tensor in tensors.items():
        if name == "weight_ih":
            meaning, wanted = f"({rows}, inputs)", (height, inputs)
        elif name.startswith("bias"):
            meaning, wanted = f"({rows},)", (height,)
        elif name.endswith("_0"):
            meaning, wanted = "(1, batch, hidden)", (1, batch, hidden)
        else:
            continue
        if tuple(tensor.shape) != wanted:
            raise UsageError(
                f"{function} takes {name} as {meaning}. With x of {tuple(x.shape)} and weight_hh "
                f"of {(height, hidden)} that is {wanted}, but its shape is {tuple(tensor.shape)}."
            )
