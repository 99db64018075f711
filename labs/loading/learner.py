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

    def __init__(self, classes: int, optimiser: str, device: str = "cpu") -> None:
        torch.manual_seed(0)
        self._device = device
        self._network = nn.Sequential(
            nn.Flatten(),
            nn.Linear(int(np.prod(SHAPE)), HIDDEN[0]),
            nn.ReLU(),
            nn.Linear(*HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN[1], classes),
        ).to(device)  # drawn on the CPU, whose random numbers differ from a GPU's
        self._optimiser = OPTIMISERS[optimiser](self._network.parameters())

    def place(self, images: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The batch, once it has arrived where the network is."""
        placed = images.to(self._device), labels.to(self._device)
        self._wait()
        return placed

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> float:
        """Returns when the weights have moved, with the batch's mean loss from before that."""
        self._optimiser.zero_grad()
        loss = nn.functional.cross_entropy(self._network(images), labels)
        torch.autograd.backward(loss)
        self._optimiser.step()
        self._wait()
        return loss.item()

    def _wait(self) -> None:
        """PyTorch only queues a GPU's work, which would then be timed as whatever came next."""
        if self._device == "cuda":
            torch.cuda.synchronize()

    def score(self, images: Sequence[Pixels], labels: Sequence[int]) -> dict[str, float]:
        pixels, truth = self.place(torch.from_numpy(np.stack(images)), torch.tensor(labels))
        with torch.no_grad():
            scores = self._network(pixels)
        loss = nn.functional.cross_entropy(scores, truth)
        return {"loss": loss.item(), "accuracy": (scores.argmax(1) == truth).float().mean().item()}


def warm_up(classes: int, optimiser: str, device: str, batch: int) -> None:
    """Libraries and kernels load on first use, which must not count against the first run."""
    learner = Learner(classes, optimiser, device)
    blank = learner.place(torch.zeros(batch, *SHAPE), torch.zeros(batch, dtype=torch.int64))
    for _ in range(2):  # an optimiser's first step only sets up its state
        learner.step(*blank)
