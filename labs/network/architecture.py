"""The sizes of the course networks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layer:
    """A convolution of C channels of H x W with M filters of K x K."""

    C: int
    M: int
    H: int
    W: int
    K: int

    @property
    def H_out(self) -> int:
        return self.H - self.K + 1

    @property
    def W_out(self) -> int:
        return self.W - self.K + 1


@dataclass(frozen=True)
class Network:
    """conv, tanh, 2 x 2 max pool, conv, flatten, dense, tanh, dense."""

    side: int
    K: int
    maps: tuple[int, int]

    @property
    def layers(self) -> tuple[Layer, Layer]:
        first = Layer(1, self.maps[0], self.side, self.side, self.K)
        pooled = first.H_out // 2
        return first, Layer(first.M, self.maps[1], pooled, pooled, self.K)

    @property
    def name(self) -> str:
        """As the course file gives it; for any other network, its sizes."""
        sizes = f"{self.side} × {self.side}, K = {self.K}, {self.maps[0]} and {self.maps[1]} maps"
        return next((name for name, known in NETWORKS.items() if known == self), sizes)


FALL_2019 = Network(side=70, K=5, maps=(12, 24))
DEFAULT_NETWORK = "fall2019"
NETWORKS = {
    "spring2018": Network(side=64, K=5, maps=(6, 16)),
    "fall2018": Network(side=72, K=7, maps=(12, 24)),
    "spring2019": Network(side=48, K=5, maps=(6, 16)),
    "fall2019": FALL_2019,
    "fall2020": Network(side=86, K=7, maps=(4, 16)),
}
