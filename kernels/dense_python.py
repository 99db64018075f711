# lab: dense-python
from collections.abc import MutableSequence, Sequence

Row = Sequence[float]


def layer(x: Row, w: Sequence[Row]) -> list[float]:
    outputs = len(w[0])
    sums = [0.0] * outputs
    # BEGIN SOLUTION
    for value, row in zip(x, w, strict=True):
        for j in range(outputs):
            sums[j] += value * row[j]
    for j in range(outputs):
        sums[j] = max(sums[j], 0.0)
    # END SOLUTION
    return sums


def forward(y: MutableSequence[float], x: Row, w1: Sequence[Row], w2: Sequence[Row]) -> None:
    for j, value in enumerate(layer(layer(x, w1), w2)):
        y[j] = value
