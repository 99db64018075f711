"""What rounding the operands costs, in each number format. NumPy works it out on the spot."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulab.catalog.convolution import convolve
from gpulab.catalog.problem import Values
from gpulab.display.blocks import Block, Table, Text
from gpulab.display.result import Tabular
from gpulab.network.architecture import Layer

FACTORS = {"× 10⁻⁶": 1e-6, "× 1": 1.0, "× 10⁶": 1e6}
Pieces = list[Values]


def with_bits(values: Values, bits: int) -> Pieces:
    """Rounded to this many significant bits, in float32's range."""
    fractions, exponents = np.frexp(values)
    return [np.ldexp(np.rint(np.ldexp(fractions, bits)), exponents - bits)]


def halves(values: Values, count: int, scaled: bool) -> Pieces:
    shift = 15 - int(np.frexp(np.abs(values).max())[1]) if scaled else 0
    pieces: Pieces = []
    for index in range(count):
        scale = 2.0 ** (shift + 11 * index * scaled)
        rest = values - sum(pieces)
        pieces.append((rest * scale).astype(np.float16).astype(np.float64) / scale)
    return pieces


FORMATS: dict[str, Callable[[Values], Pieces]] = {
    "bfloat16": lambda values: with_bits(values, 8),
    "TF32": lambda values: with_bits(values, 11),
    "fp16": lambda values: halves(values, 1, scaled=False),
    "fp16, scaled": lambda values: halves(values, 1, scaled=True),
    "Two halves": lambda values: halves(values, 2, scaled=False),
    "Two halves, scaled": lambda values: halves(values, 2, scaled=True),
}


class NumberFormats(Tabular):
    def __init__(self, layer: Layer) -> None:
        chance = np.random.default_rng()
        x = chance.uniform(-1, 1, (1, layer.C, layer.H, layer.W))
        k = chance.uniform(-1, 1, (layer.M, layer.C, layer.K, layer.K))
        self._errors = {
            name: {label: _error(rounded, x * factor, k) for label, factor in FACTORS.items()}
            for name, rounded in FORMATS.items()
        }

    def _rows(self) -> list[dict[str, Any]]:
        return [{"format": name, **errors} for name, errors in self._errors.items()]

    def _blocks(self) -> list[Block]:
        rows = [
            [name, *(f"{e:.1e}" if np.isfinite(e) else "overflow" for e in errors.values())]
            for name, errors in self._errors.items()
        ]
        return [
            Text("The relative error that comes of rounding the operands.", "heading"),
            Table(["Operands", *(f"Inputs {label}" for label in FACTORS)], rows),
            Text(
                "Computed here with NumPy, for one random image of layer 2. The sums are in "
                "float64, so none of the error is theirs.",
                "small",
            ),
        ]


def _error(rounded: Callable[[Values], Pieces], x: Values, k: Values) -> float:
    x, k = (values.astype(np.float32).astype(np.float64) for values in (x, k))
    exact = convolve(x, k)
    with np.errstate(over="ignore", invalid="ignore"):
        inputs, weights = rounded(x), rounded(k)
        pairs = [(a, b) for i, a in enumerate(inputs) for b in weights[: len(weights) - i]]
        got = sum(convolve(a, b) for a, b in pairs)
        return float(np.linalg.norm(got - exact) / np.linalg.norm(exact))
