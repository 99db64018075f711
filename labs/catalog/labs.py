"""Every lab of the book, by name."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from gpulab import units
from gpulab.catalog import bandwidth
from gpulab.catalog.bandwidth import Chains, Fill, FloatSum, Gather, Move, RepeatedSum, Sum
from gpulab.catalog.convolution import Convolution
from gpulab.catalog.problem import Problem
from gpulab.errors import UsageError
from gpulab.network import choice
from gpulab.network.architecture import FALL_2019, Network

FULL_BATCH = 10_000
COURSE_SUM = 367_001_600
MIB, GIB = 2**20, 2**30

Cases = dict[str, Problem]  # by label


@dataclass(frozen=True)
class Lab:
    name: str
    title: str
    # "python" launchers get real NumPy arrays. None leaves it to the plan: C or CUDA.
    runs_on: Literal["gpu", "cpu", "python"] | None
    # What it is checked on: convolutions of any shape, the network's layers, or these cases.
    shapes: Literal["any", "layers"] | tuple[Problem, ...]
    # sizes(images, memory): what a benchmark runs, given the bytes of memory that there are.
    # None is the network's two layers.
    sizes: Callable[[int, int], Cases] | None = None
    repeats: tuple[int, int] = (5, 15)  # at least, and at most; slow work gets the fewer
    scratch_budget: int | None = None
    network: Network = FALL_2019

    @property
    def checks(self) -> tuple[Problem, ...]:
        """The small cases, smallest first."""
        if self.shapes == "any":
            return TINY, *self._layer_checks(13), *ODD_SHAPES
        return self._layer_checks(13) if self.shapes == "layers" else self.shapes

    @property
    def emulated(self) -> tuple[Problem, ...]:
        """The emulator's cases. Where a lab takes any shape, tiny images try a long batch."""
        if self.takes_any_shape:
            return TINY, *self._layer_checks(5), *ODD_SHAPES, LONG_BATCH
        return self.checks

    def _layer_checks(self, most: int) -> tuple[Problem, ...]:
        first, second = self.network.layers
        batches = ((first, 1), (second, 1), (first, 7), (second, most))
        return tuple(Convolution.of(layer, images) for layer, images in batches)

    def timed(self, images: int, memory: int) -> Cases:
        return self.sizes(images, memory) if self.sizes else layers_of(self.network, images)

    @property
    def is_convolution(self) -> bool:
        return self.sizes is None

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
# Chapter 8 works its findings out by hand, from the first of these.
REPAIR_CHECKS = (
    Convolution(B=2, C=2, M=1, H=12, W=40, K=3),
    Convolution(B=1, C=11, M=2, H=17, W=24, K=5),  # 260 pixels: fewer than K × K in a last round
    Convolution(B=3, C=3, M=2, H=4, W=4, K=4),  # one pixel: less than a strip, a block or a round
    Convolution(B=2, C=9, M=3, H=7, W=5, K=1),
)
LENGTHS = (1, 3, 64, 1_001, 262_147)


def _fitted(n: int, bytes_each: int, memory: int) -> int:
    """`n`, halved until the arrays take at most 60% of the memory."""
    while n > 1 and n * bytes_each > 0.6 * memory:
        n //= 2
    return n


def _course_sum(images: int, memory: int) -> Cases:
    return {"sum": Sum(_fitted(COURSE_SUM, 8, memory))}


def _cache_sizes(images: int, memory: int) -> Cases:
    largest = _fitted(GIB, 1, memory)
    sizes = [2**power for power in range(12, 31) if 2**power <= largest]
    return {units.size(size): RepeatedSum(size // 8, max(1, 256 * MIB // size)) for size in sizes}


def _large(label: str, problem: Callable[[int], Problem]) -> Callable[[int, int], Cases]:
    return lambda images, memory: {label: problem(_fitted(GIB // 2, 8, memory))}


def _strides(images: int, memory: int) -> Cases:
    n = _fitted(GIB // 4, 8, memory)
    return {f"stride {s}": Gather(n // s, s) for s in (1, 2, 4, 8, 16, 32)}


def _transfers(images: int, memory: int) -> Cases:
    n = 256 * MIB // 4
    return {
        "pageable, to the GPU": Move(n, origin="host"),
        "pageable, from the GPU": Move(n, to="host"),
        "pinned, to the GPU": Move(n, origin="pinned"),
        "pinned, from the GPU": Move(n, to="pinned"),
    }


def _fma(images: int, memory: int) -> Cases:
    return {"multiply-adds": Chains(2**23, 4096)}


def _convolution(name: str, title: str, runs_on: Any = "gpu", **rest: Any) -> Lab:
    return Lab(name, title, runs_on, rest.pop("shapes", "any"), **rest)


def _each(problem: Callable[[int], Problem]) -> tuple[Problem, ...]:
    return tuple(problem(n) for n in LENGTHS)


ANY_CONVOLUTION = _convolution("convolution", "Convolution", None)
CONVOLUTIONS = (
    _convolution("cpu", "C loops", "cpu", repeats=(3, 15)),
    _convolution("numpy", "NumPy", "python", repeats=(3, 15)),
    _convolution("simd", "C with vectors", "cpu"),
    _convolution("naive", "Naive kernel"),
    _convolution("shared", "Shared memory"),
    _convolution("constant", "Constant memory"),
    _convolution("unroll", "Unroll by image"),
    _convolution("batched", "Batched unroll", scratch_budget=256 * MIB),
    _convolution("fused", "Fused unroll", scratch_budget=0),
    _convolution("coarsened", "Coarsened"),
    _convolution("tuned", "Register tiles", shapes="layers"),
)
REPAIRS = (  # exercises in debugging, not versions to compare
    _convolution("repair-rows", "Four rows a thread", shapes=REPAIR_CHECKS),
    _convolution("repair-threads", "Eight threads an output", shapes=REPAIR_CHECKS),
    _convolution("repair-pixels", "One block a map", shapes=REPAIR_CHECKS),
)
BANDWIDTHS = (
    Lab("sum-scalar", "One running sum", "cpu", _each(Sum), _course_sum, (16, 16)),
    Lab("sum-vectors", "Vectors", "cpu", _each(Sum), _course_sum, (16, 16)),
    Lab("sum-threads", "Vectors and threads", "cpu", _each(Sum), _course_sum, (16, 16)),
    Lab("cache-sizes", "Cache sizes", "cpu", (RepeatedSum(1_001, 3),), _cache_sizes, (5, 5)),
    Lab("gpu-read", "Read", "gpu", _each(FloatSum), _large("read", FloatSum)),
    Lab("gpu-write", "Write", "gpu", _each(Fill), _large("write", Fill)),
    Lab("gpu-copy", "Copy kernel", "gpu", _each(Move), _large("copy", Move)),
    Lab("library-copy", "CUDA's copy", "gpu", _each(Move), _large("copy", Move)),
    Lab("gpu-stride", "Strided reads", "gpu", _each(lambda n: Gather(n, 3)), _strides),
    Lab("transfers", "Transfers", "gpu", (Move(1_001, origin="host"),), _transfers, (5, 7)),
    Lab("fma-peak", "Multiply-adds", "gpu", (Chains(1_001, 64),), _fma),
)
LABS = {lab.name: lab for lab in (ANY_CONVOLUTION, *CONVOLUTIONS, *REPAIRS, *BANDWIDTHS)}


def find_lab(name: str, network: Network | None = None) -> Lab:
    """By default for the network that the course file chooses."""
    if name not in LABS:
        close = difflib.get_close_matches(str(name), LABS, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The labs are {', '.join(LABS)}."
        raise UsageError(f"There is no lab called {name!r}. {advice}")
    return replace(LABS[name], network=network or choice.network())


def problem_from_json(data: dict[str, Any]) -> Problem:
    sizes = dict(data)
    name = sizes.pop("problem")
    problem: Problem = (Convolution if name == "Convolution" else getattr(bandwidth, name))(**sizes)
    return problem
