"""Stages of the network in one piece: its first layer with what follows, and all of it."""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from gpulab import units
from gpulab.catalog.convolution import convolve
from gpulab.catalog.judged import Judged
from gpulab.catalog.lab import Cases, Lab, Peer, layers_of
from gpulab.catalog.problem import Problem, Reader, Values
from gpulab.errors import fault
from gpulab.network.architecture import Network
from gpulab.network.dataset import CLASSES
from gpulab.plan.model import Buffer

UNITS, LABELS = 160, len(CLASSES)
MID_GREY = 128
JUDGED_IN_FULL, SAMPLED = 200, 64  # images
NEAR_TIE = 1e-4  # scores are about 1, so float32 may rank two that are this close either way


def pooled(images: Values, k: Values) -> Values:
    maps = convolve(images[:, None], k)
    B, M, H, W = maps.shape
    windows = maps[:, :, : H // 2 * 2, : W // 2 * 2].reshape(B, M, H // 2, 2, W // 2, 2)
    return np.asarray(np.tanh(windows).max(axis=(3, 5)))


@dataclass(frozen=True)
class PooledLayer(Problem):
    """A convolution of one channel of bytes, then tanh, then a 2 × 2 max pool."""

    B: int
    M: int
    H: int
    W: int
    K: int

    tolerance = (1e-5, 1e-4)
    axes = ("image", "map", "row", "column")

    def buffers(self) -> tuple[Buffer, ...]:
        B, M, H, W, K = self.B, self.M, self.H, self.W, self.K
        return (
            Buffer("y", (B, M, (H - K + 1) // 2, (W - K + 1) // 2), "float32", "output"),
            Buffer("x", (B, H, W), "uint8", "input"),
            Buffer("k", (M, 1, K, K), "float32", "input"),
        )

    def input_scale(self, name: str) -> float:
        return 1 / (MID_GREY * self.K) if name == "k" else 1  # or tanh would give only 1 and -1

    @property
    def flops(self) -> int:
        return 2 * 4 * math.prod(self.buffers()[0].shape) * self.K**2

    def expected(self, read: Reader, rows: range) -> Values:
        return pooled(read("x", rows), read("k", range(self.M)))

    def usual_mistake(self) -> str:
        return (
            "the window or the activation. Pooled pixel (h, w) is tanh of the largest of the sums "
            "at rows 2h and 2h + 1 and columns 2w and 2w + 1, and the largest may be negative."
        )

    def describe(self) -> str:
        return f"{units.count(self.B, 'image')} with M={self.M}, H={self.H}, W={self.W}, K={self.K}"


@dataclass(frozen=True)
class Inference(Judged):
    """From images in pinned host memory to their labels there. The weights are on the GPU."""

    B: int
    side: int
    K: int
    M1: int
    M2: int
    units: int = UNITS

    axes = ("image",)
    has_ordered_streams = True

    @classmethod
    def of(cls, network: Network, images: int, hidden: int = UNITS) -> "Inference":
        return cls(images, network.side, network.K, network.maps[0], network.maps[1], hidden)

    @property
    def _network(self) -> Network:
        return Network(self.side, self.K, (self.M1, self.M2))

    @property
    def _features(self) -> int:
        second = self._network.layers[1]
        return second.M * second.H_out * second.W_out

    def buffers(self) -> tuple[Buffer, ...]:
        K = self.K
        weights = {
            "k1": (self.M1, 1, K, K),
            "k2": (self.M2, self.M1, K, K),
            "w1": (self.units, self._features),
            "b1": (self.units,),
            "w2": (LABELS, self.units),
            "b2": (LABELS,),
        }
        return (
            Buffer("labels", (self.B,), "int32", "output", "pinned"),
            Buffer("images", (self.B, self.side, self.side), "uint8", "input", "pinned"),
            *(Buffer(name, shape, "float32", "input") for name, shape in weights.items()),
        )

    def input_scale(self, name: str) -> float:
        """Enough gain for noise to get many labels, and too little for one bias to decide."""
        return {
            "k1": 1 / (MID_GREY * self.K),
            "k2": 2 / math.sqrt(self.M1 * self.K**2),
            "w1": 8 / math.sqrt(self._features),
            "w2": 2 / math.sqrt(self.units),
            "b2": 0.1,
        }.get(name, 1)

    @property
    def flops(self) -> int:
        convolutions = sum(layer.flops for layer in layers_of(self._network, self.B).values())
        return convolutions + 2 * self.B * self.units * (self._features + LABELS)

    def scores(self, read: Reader, images: Values) -> Values:
        k1, k2, w1, b1, w2, b2 = (read(b.name, range(b.shape[0])) for b in self.buffers()[2:])
        features = convolve(pooled(images, k1), k2).reshape(len(images), -1)
        return np.asarray(np.tanh(features @ w1.T + b1) @ w2.T + b2)

    def expected(self, read: Reader, rows: range) -> Values:
        return np.asarray(self.scores(read, read("images", rows)).argmax(axis=1), np.float64)

    def judge(self, read: Reader) -> float:
        labels = read("labels", range(self.B))
        if (strange := np.flatnonzero((labels < 0) | (labels >= LABELS))).size:
            raise fault(
                "unwritten",
                f"For {self.describe()}, {strange.size:,} of the labels are not from 0 to "
                f"{LABELS - 1}, the first at image {strange[0]:,}.\nLikely cause: a chunk whose "
                "labels are never copied back. Is the last, shorter one left out?",
            )
        rows = self._sample(read)
        scores = self.scores(read, np.concatenate([read("images", range(b, b + 1)) for b in rows]))
        chosen = scores[range(len(rows)), labels[rows].astype(int)]
        if wrong := [rows[i] for i in np.flatnonzero(scores.max(axis=1) - chosen > NEAR_TIE)]:
            raise fault(
                "wrong-output",
                f"For {self.describe()}, {len(wrong):,} of the {len(rows):,} labels compared are "
                f"wrong, the first at image {wrong[0]:,}.\nLikely cause: the kernels are given "
                "another chunk's images, or a chunk's labels go to another's place. If every "
                "chunk is in order, check labs pooled and split.",
            )
        return 0.0

    def _sample(self, read: Reader) -> list[int]:
        """Both ends, and places that change with the inputs."""
        if self.B <= JUDGED_IN_FULL:
            return list(range(self.B))
        chance = np.random.default_rng(zlib.crc32(read("images", range(1)).tobytes()))
        return sorted({0, self.B - 1, *map(int, chance.integers(self.B, size=SAMPLED))})

    def describe(self) -> str:
        return f"{units.count(self.B, 'image')} of {self.side} × {self.side}"


def _first_layer(network: Network, images: int) -> Cases:
    first = network.layers[0]
    return {"layer 1": PooledLayer(images, first.M, first.H, first.W, first.K)}


def _whole(network: Network, images: int) -> Cases:
    return {"network": Inference.of(network, images)}


LABS = (
    Lab(
        "pooled",
        "Fused layer 1",
        "gpu",
        (PooledLayer(1, 1, 4, 4, 3), PooledLayer(3, 5, 12, 19, 3), PooledLayer(40, 2, 10, 8, 4)),
        of_network=_first_layer,
    ),
    Lab(
        "streamed",
        "Fused and streamed",
        "gpu",
        tuple(Inference(B, side=10, K=3, M1=2, M2=8, units=20) for B in (1, 7, 101)),
        of_network=_whole,
        must_overlap=True,
        scratch_budget=256 * 2**20,
        peers=(Peer("torch-network", "PyTorch's network", "network_peer"),),
    ),
)
