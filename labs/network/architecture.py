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


FALL_2019 = Network(side=70, K=5, maps=(12, 24))
