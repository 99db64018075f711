"""An output beside its float64 reference."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpulab.catalog.problem import Problem, Values
from gpulab.worker.workspace import Workspace, poison_word

IN_FULL = 1_000_000  # elements; a larger output is scanned whole, but compared in samples
SAMPLES = 10
SAMPLE_ELEMENTS = 4_096
ROUNDING = 0.05  # of a typical output: more than any number format explains
EXPONENT = 0x7F800000  # all set in a float32 NaN or infinity

Mask = NDArray[np.bool_]


@dataclass
class Comparison:
    problem: Problem
    spans: list[range]  # the parts of the first axis that were compared
    got: Values
    expected: Values
    unwritten: Mask

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        return np.concatenate([np.arange(span.start, span.stop) for span in self.spans])

    @property
    def sampled(self) -> bool:
        return len(self.rows) < self.problem.buffers()[0].shape[0]

    @cached_property
    def errors(self) -> Values:
        """As shares of a typical output; infinite where the output is not a number."""
        errors = np.abs(self.got - self.expected) / self.problem.scale
        return np.where(np.isfinite(errors), errors, np.inf)

    @cached_property
    def wrong(self) -> Mask:
        in_norm, per_element = self.problem.tolerance
        outliers = self.errors > per_element
        if outliers.any() or math.sqrt(np.mean(self.errors**2)) <= in_norm:
            return outliers
        return self.errors > in_norm

    @property
    def passed(self) -> bool:
        return not self.wrong.any()

    @property
    def roughly_right(self) -> bool:
        """Whether rounding, in some number format, could explain every difference."""
        return bool(self.errors.max() < ROUNDING)

    @property
    def relative_error(self) -> float:
        size = np.linalg.norm(self.expected) or self.problem.scale  # a ReLU can leave only zeros
        return float(np.linalg.norm(self.got - self.expected) / size)


def compare(problem: Problem, workspace: Workspace, spans: list[range] | None = None) -> Comparison:
    spans = spans or _spans(workspace)
    raw = np.concatenate([workspace.read_raw(workspace.buffers[0].name, span) for span in spans])
    words = raw.view(np.uint32).reshape(*raw.shape, -1)
    expected = problem.expected_in(workspace.read, spans)
    with np.errstate(invalid="ignore"):  # poison that was copied out is a signalling NaN
        got = raw.astype(np.float64)
    unwritten = np.asarray((words == poison_word(workspace.buffers[0])).all(axis=-1))
    return Comparison(problem, spans, got, expected, unwritten)


def _spans(workspace: Workspace) -> list[range]:
    """Everything; or the ends, some random places, and wherever the scan found no number."""
    output = workspace.buffers[0]
    rows, row_size = output.shape[0], math.prod(output.shape[1:])
    if rows * row_size <= IN_FULL:
        return [range(rows)]
    assert output.dtype == "float32", "the scan reads 32-bit words"
    picked = [0, rows - 1, *workspace.chance.choices(range(rows), k=SAMPLES)]
    suspects = workspace.regions[0].find(EXPONENT, EXPONENT, equal=True)
    if suspects.total:
        picked += [suspects.first // row_size, suspects.last // row_size]
    length = max(1, SAMPLE_ELEMENTS // row_size)
    starts = sorted({row // length * length for row in picked})
    return [range(start, min(start + length, rows)) for start in starts]
