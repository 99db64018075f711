"""Training a course network."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from gpulab.network.architecture import Network
from gpulab.network.dataset import CLASSES, Bytes, enlarge
from gpulab.network.torch_model import build_model, weights_of
from gpulab.network.weights import Floats, Weights

HIDDEN_UNITS = 160
BATCH = 128
WEIGHT_DECAY = 0.05
# Adam moves every weight by about its rate, so a layer with many inputs needs a small one.
PEAK_RATES = {"conv1": 1e-2, "conv2": 2e-3, "dense1": 4e-4, "dense2": 4e-3}
# Pixels of 0 to 255 would saturate the first tanh from the start.
INPUT_SCALE = 1 / 255


def train(
    network: Network,
    images: Bytes,
    labels: Bytes,
    epochs: int,
    seed: int,
    on_epoch: Callable[[int, float], None],
) -> Weights:
    """AdamW on a one-cycle schedule. `on_epoch` is given each epoch's number and mean loss."""
    random = np.random.default_rng(seed)
    model = _on_best_device(build_model(_initial_weights(network, random))).train()
    optimiser = torch.optim.AdamW(
        [{"params": model.get_submodule(name).parameters()} for name in PEAK_RATES],
        weight_decay=WEIGHT_DECAY,
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, list(PEAK_RATES.values()), total_steps=epochs * math.ceil(len(images) / BATCH)
    )
    for epoch in range(1, epochs + 1):
        order = random.permutation(len(images))
        total_loss = 0.0
        for start in range(0, len(images), BATCH):
            chosen = order[start : start + BATCH]
            scores = model(_network_input(images[chosen], network.side) * INPUT_SCALE)
            answers = torch.from_numpy(labels[chosen]).to(scores.device, torch.int64)
            loss = nn.functional.cross_entropy(scores, answers)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            total_loss += loss.item() * len(chosen)
        on_epoch(epoch, total_loss / len(images))

    # The convolution is linear, so scaling its filters is the same as scaling its input.
    trained = weights_of(model)
    return dataclasses.replace(trained, conv1=trained.conv1 * np.float32(INPUT_SCALE))


def accuracy(weights: Weights, images: Bytes, labels: Bytes) -> float:
    """The share of `images`, not yet enlarged, that the network labels correctly."""
    model = _on_best_device(build_model(weights))
    correct = 0
    with torch.inference_mode():
        for start in range(0, len(images), BATCH):
            batch = slice(start, start + BATCH)
            scores = model(_network_input(images[batch], weights.network.side))
            correct += int((scores.argmax(1).cpu().numpy() == labels[batch]).sum())
    return correct / len(images)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _on_best_device(model: nn.Module) -> nn.Module:
    # PyTorch's CPU pooling is vectorised only when the channels come last.
    model.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model


def _network_input(images: Bytes, side: int) -> torch.Tensor:
    pixels = torch.from_numpy(enlarge(images, side)).to(best_device())
    return pixels.float().unsqueeze(1)


def _initial_weights(network: Network, random: np.random.Generator) -> Weights:
    def uniform(outputs: int, *inputs: int) -> Floats:
        bound = 1 / math.sqrt(math.prod(inputs))
        return random.uniform(-bound, bound, (outputs, *inputs)).astype(np.float32)

    first, second = network.layers
    return Weights(
        conv1=uniform(first.M, first.C, first.K, first.K),
        conv2=uniform(second.M, second.C, second.K, second.K),
        dense1_weight=uniform(HIDDEN_UNITS, second.M * second.H_out * second.W_out),
        dense1_bias=np.zeros(HIDDEN_UNITS, np.float32),
        dense2_weight=uniform(len(CLASSES), HIDDEN_UNITS),
        dense2_bias=np.zeros(len(CLASSES), np.float32),
    )
