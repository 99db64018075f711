"""The whole network in PyTorch: the framework's run, and what training adjusts."""

from collections import OrderedDict

import torch
from torch import nn

from gpulab.network.weights import Floats, Weights


def build_model(weights: Weights) -> nn.Module:
    """Maps float32 images (N, 1, side, side), from 0 to 255, to class scores (N, 10).

    Each stage is an attribute, so that a hook can time it. The softmax is left out: it does not
    change which score is highest.
    """
    stages: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=_convolution(weights.conv1),
        tanh1=nn.Tanh(),
        pool=nn.MaxPool2d(2),
        conv2=_convolution(weights.conv2),
        flatten=nn.Flatten(),
        dense1=_dense(weights.dense1_weight, weights.dense1_bias),
        tanh2=nn.Tanh(),
        dense2=_dense(weights.dense2_weight, weights.dense2_bias),
    )
    return nn.Sequential(stages).eval()


def weights_of(model: nn.Module) -> Weights:
    """The inverse of `build_model`."""
    return Weights(*(p.detach().cpu().numpy().copy() for p in model.parameters()))


# Layers start on the meta device, which skips the random initial values that would be replaced.
def _convolution(filters: Floats) -> nn.Conv2d:
    M, C, K, _ = filters.shape
    layer = nn.Conv2d(C, M, K, bias=False, device="meta")
    layer.weight = nn.Parameter(torch.tensor(filters))
    return layer


def _dense(weight: Floats, bias: Floats) -> nn.Linear:
    outputs, inputs = weight.shape
    layer = nn.Linear(inputs, outputs, device="meta")
    layer.weight = nn.Parameter(torch.tensor(weight))
    layer.bias = nn.Parameter(torch.tensor(bias))
    return layer
