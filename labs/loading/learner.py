"""The course's three-layer network, and one step of training it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import torch
from torch import nn

from gpulab.loading.pictures import SHAPE, Pixels

HIDDEN = (1024, 256)
OPTIMISERS: dict[str, Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]] = {
    "sgd": partial(torch.optim.SGD, lr=0.01),
    "momentum": partial(torch.optim.SGD, lr=0.01, momentum=0.9),
    "adam": partial(torch.optim.Adam, lr=0.001),
}


class Learner:
    """Every one starts from the same weights, and leaves PyTorch's shuffling in the same state."""

    def __init__(self, classes: int, optimiser: str) -> None:
        torch.manual_seed(0)
        self._network = nn.Sequential(
            nn.Flatten(),
            nn.Linear(int(np.prod(SHAPE)), HIDDEN[0]),
            nn.ReLU(),
            nn.Linear(*HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN[1], classes),
        )
        self._optimiser = OPTIMISERS[optimiser](self._network.parameters())

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> float:
        """Returns the batch's mean loss, as it was before the step."""
        self._optimiser.zero_grad()
        loss = nn.functional.cross_entropy(self._network(images), labels)
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.item()

    def score(self, images: Sequence[Pixels], labels: Sequence[int]) -> dict[str, float]:
        with torch.no_grad():
            scores, truth = self._network(torch.from_numpy(np.stack(images))), torch.tensor(labels)
        loss = nn.functional.cross_entropy(scores, truth)
        return {"loss": loss.item(), "accuracy": (scores.argmax(1) == truth).float().mean().item()}
