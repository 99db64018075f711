"""The usual mistakes in a dense layer, each recognised by what it does to the output."""

from collections.abc import Callable

import numpy as np

from gpulab.catalog.dense import Dense, relu
from gpulab.catalog.problem import Reader, Values
from gpulab.worker.verify.comparison import Comparison


def of_wrong_values(
    comparison: Comparison, read: Reader, again: Callable[[str], Comparison]
) -> str | None:
    problem = comparison.problem
    assert isinstance(problem, Dense)
    # `sum > 0 ? sum : 0` turns poison into a zero, so no NaN is left to show what was read.
    if not comparison.got.any():
        return (
            "every output is zero. Is a sum added to memory that was never set to zero? That "
            "holds NaN, as does everything beside the arrays, and a ReLU can turn NaN into zero."
        )
    if problem.patterned:  # its arrays are too large to copy
        return None
    for mistake, guess in _mistakes(*problem.operands(read)).items():
        if np.abs(comparison.got - guess).max() < 1e-9 * problem.scale:
            return mistake
    for name in ("x", "w1", "w2", "scratch"):
        if not np.array_equal(again(f"around {name}").got, comparison.got):
            return f"a read outside {name}. Check the bounds of the last, partial group."
    return None


def _mistakes(x: Values, w1: Values, w2: Values) -> dict[str, Values]:
    t1, t2 = (w.reshape(w.shape[::-1]).T for w in (w1, w2))
    return {
        "the last layer has no ReLU.": relu(x @ w1) @ w2,
        "the first layer has no ReLU.": relu(x @ w1 @ w2),
        "there is no ReLU. Each layer ends with max(sum, 0).": x @ w1 @ w2,
        "the weights are read as outputs × inputs. Weight (i, j) is at i * outputs + j.": relu(
            relu(x @ t1) @ t2
        ),
    }
