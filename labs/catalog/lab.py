"""What describes a lab: the cases that check it, those that time it, and its peers."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Literal

from gpulab.catalog.convolution import Convolution, RoundedConvolution
from gpulab.catalog.problem import Problem
from gpulab.errors import fault
from gpulab.network.architecture import FALL_2019, Network
from gpulab.plan.libraries import Library
from gpulab.plan.model import Copy, Plan
from gpulab.plan.ordering import can_overlap

Cases = dict[str, Problem]  # by label
LARGE_BATCH = 2_000  # the least that stands for a full one
ONCE = (0, 1)  # as repeats: one run with no warm-up, for work so long that it needs none


@dataclass(frozen=True)
class Peer:
    """A library that solves a lab's problem where the lab runs. Its name stands for a solution."""

    name: str
    title: str
    module: str  # in gpulab.worker. Its text keys the measurements.
    function: str = "runners"  # there, of (problem, workspace)


@dataclass(frozen=True)
class Lab:
    name: str
    title: str
    # "python" launchers get real NumPy arrays. None leaves it to the plan: C or CUDA.
    runs_on: Literal["gpu", "cpu", "python"] | None
    # What it is checked on: convolutions of any shape, the network's layers, or these cases.
    shapes: Literal["any", "layers"] | tuple[Problem, ...]
    # sizes(images, memory): what a benchmark runs, given the bytes of memory that there are.
    # With neither it nor `of_network`, that is the network's two layers.
    sizes: Callable[[int, int], Cases] | None = None
    repeats: tuple[int, int] = (5, 15)  # at least, and at most; slow work gets the fewer
    scratch_budget: int | None = None
    network: Network = FALL_2019
    may_copy: bool = True  # whether CUDA's own copy is allowed
    peers: tuple[Peer, ...] = ()
    library: Library | None = None  # the one that its code may call, when it is graded
    # of_network(network, images): what a benchmark runs, where that is another part of the network.
    of_network: Callable[[Network, int], Cases] | None = None
    may_round: bool = False  # whether a convolution's operands may be halves
    must_overlap: bool = False  # whether a large batch's copies must be free to run under kernels
    # More cases to check on a GPU: too large for the emulator, or with blocks that cooperate.
    gpu_checks: tuple[Problem, ...] = ()
    # What the grader emulates in place of the timed cases, where those cannot be made small.
    long_checks: tuple[Problem, ...] = ()

    @property
    def checks(self) -> tuple[Problem, ...]:
        """The small cases, smallest first."""
        if self.shapes == "any":
            return self.as_asked(TINY, *self._layer_checks(13), *ODD_SHAPES)
        if self.shapes == "layers":
            return self._layer_checks(13)
        return *self.shapes, *(self.of_network(self.network, 1).values() if self.of_network else ())

    @property
    def emulated(self) -> tuple[Problem, ...]:
        """The emulator's cases. Where a lab takes any shape, tiny images try a long batch."""
        if self.takes_any_shape:
            return self.as_asked(TINY, *self._layer_checks(5), *ODD_SHAPES, LONG_BATCH)
        return self.checks

    def as_asked(self, *convolutions: Problem) -> tuple[Problem, ...]:
        """The same shapes, at this lab's precision."""
        if self.may_round:
            return tuple(RoundedConvolution(**asdict(shape)) for shape in convolutions)
        return convolutions

    def _layer_checks(self, most: int) -> tuple[Problem, ...]:
        first, second = self.network.layers
        batches = ((first, 1), (second, 1), (first, 7), (second, most))
        return self.as_asked(*(Convolution.of(layer, images) for layer, images in batches))

    def require_own_work(self, plan: Plan) -> None:
        if not self.may_copy and any(isinstance(step, Copy) for step in plan.steps):
            raise fault("launch", f"Lab {self.name} must move the data with a kernel, not a copy.")

    def require_overlap(self, plan: Plan) -> None:
        images = plan.buffers[0].shape[0]
        if self.must_overlap and images >= LARGE_BATCH and not can_overlap(plan):
            raise fault(
                "launch",
                f"For {images:,} images, every copy of images waits for the kernels before it, or "
                "they for it, so nothing can overlap. Give the copies and the kernels a stream "
                "each, leave the default stream out, and let a copy wait only for its own buffer.",
            )

    def timed(self, images: int, memory: int) -> Cases:
        if self.sizes:
            return self.sizes(images, memory)
        if self.of_network:
            return self.of_network(self.network, images)
        layers = layers_of(self.network, images)
        return dict(zip(layers, self.as_asked(*layers.values()), strict=True))

    @property
    def takes_images(self) -> bool:
        return self.sizes is None

    @property
    def is_convolution(self) -> bool:
        return self.takes_images and self.of_network is None

    @property
    def takes_any_shape(self) -> bool:
        return self.shapes == "any"


def layers_of(network: Network, images: int) -> Cases:
    return {f"layer {n}": Convolution.of(s, images) for n, s in enumerate(network.layers, 1)}


TINY = Convolution(B=1, C=1, M=1, H=8, W=8, K=3)
ODD_SHAPES = (
    Convolution(B=2, C=3, M=5, H=23, W=41, K=3),
    Convolution(B=3, C=5, M=7, H=40, W=19, K=7),
    Convolution(B=5, C=2, M=3, H=4, W=4, K=4),
    Convolution(B=2, C=7, M=33, H=17, W=16, K=1),
)
LONG_BATCH = Convolution(B=131, C=2, M=3, H=7, W=6, K=3)


def fitted(n: int, bytes_each: int, memory: int) -> int:
    """`n`, halved until the arrays take at most 60% of the memory."""
    while n > 1 and n * bytes_each > 0.6 * memory:
        n //= 2
    return n
