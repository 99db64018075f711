"""Every lab of the book, by name."""

import difflib
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gpulab import catalog, units
from gpulab.catalog.bandwidth import Chains, Fill, FloatSum, Gather, Move, RepeatedSum, Sum
from gpulab.catalog.convolution import Convolution
from gpulab.catalog.lab import Cases, Lab, Peer, fitted
from gpulab.catalog.problem import PROBLEMS, Problem
from gpulab.errors import UsageError
from gpulab.network import choice
from gpulab.network.architecture import Network

FULL_BATCH = 10_000
COURSE_SUM = 367_001_600
MIB, GIB = 2**20, 2**30

# Chapter 8 works its findings out by hand, from the first of these.
REPAIR_CHECKS = (
    Convolution(B=2, C=2, M=1, H=12, W=40, K=3),
    Convolution(B=1, C=11, M=2, H=17, W=24, K=5),  # 260 pixels: fewer than K × K in a last round
    Convolution(B=3, C=3, M=2, H=4, W=4, K=4),  # one pixel: less than a strip, a block or a round
    Convolution(B=2, C=9, M=3, H=7, W=5, K=1),
)
LENGTHS = (1, 3, 64, 1_001, 262_147)


def _course_sum(images: int, memory: int) -> Cases:
    return {"sum": Sum(fitted(COURSE_SUM, 8, memory))}


def _cache_sizes(images: int, memory: int) -> Cases:
    largest = fitted(GIB, 1, memory)
    sizes = [2**power for power in range(12, 31) if 2**power <= largest]
    return {units.size(size): RepeatedSum(size // 8, max(1, 256 * MIB // size)) for size in sizes}


def _large(label: str, problem: Callable[[int], Problem]) -> Callable[[int, int], Cases]:
    return lambda images, memory: {label: problem(fitted(GIB // 2, 8, memory))}


def _strides(images: int, memory: int) -> Cases:
    n = fitted(GIB // 4, 8, memory)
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


ROUNDING_PEERS = (
    Peer("cudnn-tf32", "cuDNN in TF32", "rounded_peers", "in_tf32"),
    Peer("cudnn-fp16", "cuDNN in fp16", "rounded_peers", "in_half"),
)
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
    _convolution("half", "Half precision", may_round=True, peers=ROUNDING_PEERS),
    _convolution("split", "Split operands", shapes="layers"),
    _convolution("tree", "Channels by tree"),
    _convolution("atomic", "Channels by atomics"),
)
# No exercise, only rules: for a kernel that specialises and rounds.
ROUNDED = _convolution("rounded", "Rounded operands", shapes="layers", may_round=True)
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
    Lab("gpu-copy", "Copy kernel", "gpu", _each(Move), _large("copy", Move), may_copy=False),
    Lab("library-copy", "CUDA's copy", "gpu", _each(Move), _large("copy", Move)),
    Lab("gpu-stride", "Strided reads", "gpu", _each(lambda n: Gather(n, 3)), _strides),
    Lab("transfers", "Transfers", "gpu", (Move(1_001, origin="host"),), _transfers, (5, 7)),
    Lab("fma-peak", "Multiply-adds", "gpu", (Chains(1_001, 64),), _fma),
)


def _all_labs() -> dict[str, Lab]:
    """Those above, then the LABS of every other module of the catalog."""
    labs = [ANY_CONVOLUTION, ROUNDED, *CONVOLUTIONS, *REPAIRS, *BANDWIDTHS]
    for module in pkgutil.iter_modules(catalog.__path__, f"{catalog.__name__}."):
        if module.name != __name__:
            labs += getattr(importlib.import_module(module.name), "LABS", ())
    names = [lab.name for lab in labs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two labs in the catalog are called {repeated[0]!r}. Rename one.")
    return dict(zip(names, labs, strict=True))


LABS = _all_labs()
# Each peer, with the lab whose cases it runs unless another is asked for: the first that names it.
LAB_PEERS = {peer.name: (peer, lab) for lab in reversed(LABS.values()) for peer in lab.peers}


def find_lab(name: str, network: Network | None = None) -> Lab:
    """By default for the network that the course file chooses."""
    if name not in LABS:
        close = difflib.get_close_matches(str(name), LABS, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The labs are {', '.join(LABS)}."
        raise UsageError(f"There is no lab called {name!r}. {advice}")
    return replace(LABS[name], network=network or choice.network())


def problem_from_json(data: dict[str, Any]) -> Problem:
    sizes = dict(data)
    return PROBLEMS[sizes.pop("problem")](**sizes)
