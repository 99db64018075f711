"""The forward pass of one recurrent layer, a tanh RNN or an LSTM, in torch.nn's layout."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from gpulab import units
from gpulab.catalog.lab import Cases, Lab, Peer
from gpulab.catalog.problem import Problem, Reader, Values
from gpulab.plan.model import Buffer

RNN, LSTM = 1, 4  # the gates of one unit
COURSE_STEPS = 256
COURSE_SIZES = ((1, 128), (32, 128), (1, 256), (32, 256), (64, 512))  # batch, hidden


@dataclass(frozen=True)
class Recurrence(Problem):
    T: int  # steps
    B: int  # sequences
    I: int  # inputs  # noqa: E741
    H: int  # hidden units
    G: int  # RNN or LSTM

    tolerance = (1e-5, 1e-4)
    axes = ("step", "sequence", "unit")

    def buffers(self) -> tuple[Buffer, ...]:
        rows, state = self.G * self.H, (self.B, self.H)
        shapes = {"x": (self.T, self.B, self.I), "w_ih": (rows, self.I), "w_hh": (rows, self.H)}
        inputs = shapes | {"b_ih": (rows,), "b_hh": (rows,), "h0": state}
        inputs |= {"c0": state} if self.G == LSTM else {}
        return (
            Buffer("y", (self.T, *state), "float32", "output"),
            *(Buffer(name, shape, "float32", "input") for name, shape in inputs.items()),
        )

    def input_scale(self, name: str) -> float:
        # Much larger weights make the recurrence chaotic: rounding errors would grow at every step.
        return 1 / math.sqrt({"w_ih": self.I, "w_hh": self.H}.get(name, 1))

    @property
    def flops(self) -> int:
        """Those of the matrix products."""
        return 2 * self.T * self.B * self.G * self.H * (self.I + self.H)

    @property
    def scale(self) -> float:
        return 0.5 if self.G == RNN else 0.25

    def expected(self, read: Reader, rows: range) -> Values:
        return self.expected_in(read, [rows])

    def expected_in(self, read: Reader, spans: Sequence[range]) -> Values:
        """In one pass, since every step needs all those before it."""
        wanted = [t for span in spans for t in span]
        states = enumerate(islice(self._states(read), max(wanted) + 1))
        kept = {t: h for t, h in states if any(t in span for span in spans)}
        return np.stack([kept[t] for t in wanted])

    def _states(self, read: Reader) -> Iterator[Values]:
        given = {b.name: read(b.name, range(b.shape[0])) for b in self.buffers()[2:]}
        h, c = given["h0"], given.get("c0", 0.0)
        for t in range(self.T):
            z = read("x", range(t, t + 1))[0] @ given["w_ih"].T + h @ given["w_hh"].T
            z += given["b_ih"] + given["b_hh"]
            if self.G == RNN:
                h = np.tanh(z)
            else:
                i, f, g, o = np.split(z, LSTM, axis=1)
                c = _sigmoid(f) * c + _sigmoid(i) * np.tanh(g)
                h = _sigmoid(o) * np.tanh(c)
            yield h

    def usual_mistake(self) -> str:
        state = "h, or c," if self.G == LSTM else "h"
        gates = " Are the gates in the order i, f, g, o?" * (self.G == LSTM)
        return (
            "if step 0 is wrong, an index, a missing bias, or an initial state that is not used."
            f"{gates} If only later steps are, {state} is not carried from the step before."
        )

    @property
    def label(self) -> str:
        return f"{'RNN' if self.G == RNN else 'LSTM'} {self.B}×{self.H}"

    def describe(self) -> str:
        return (
            f"{'a tanh RNN' if self.G == RNN else 'an LSTM'} with {units.count(self.I, 'input')} "
            f"and {units.count(self.H, 'unit')}, on {units.count(self.B, 'sequence')} of "
            f"{units.count(self.T, 'step')}"
        )


def _sigmoid(z: Values) -> Values:
    return 0.5 + 0.5 * np.tanh(z / 2)


def course_case(batch: int, hidden: int, gates: int) -> Recurrence:
    return Recurrence(COURSE_STEPS, batch, hidden, hidden, gates)


def _checks(*cells: int) -> tuple[Problem, ...]:
    """Sizes that fill no vector, tile or panel exactly, and then enough steps for a race."""
    # The single output is not first: it can be nearly right by chance, which reads as rounding.
    sizes = ((3, 2, 5, 7), (1, 1, 1, 1), (7, 13, 9, 70), (53, 1, 33, 131), (100, 5, 16, 128))
    return tuple(Recurrence(*size, gates) for size in sizes for gates in cells)


def _timed(sizes: Sequence[tuple[int, int]], *cells: int) -> Callable[[int, int], Cases]:
    def cases(images: int, memory: int) -> Cases:
        problems = [course_case(*size, gates) for gates in cells for size in sizes]
        share = min(1.0, 0.3 * memory / max(problem.bytes for problem in problems))
        steps = max(2, math.floor(COURSE_STEPS * share))
        return {problem.label: replace(problem, T=steps) for problem in problems}

    return cases


def repeats_of(problem: Recurrence) -> int:
    """In the scaling study. It is fixed beforehand, so that all the ranks agree."""
    return 7 if problem.flops > 1e9 else 25


# The scaling study: steps so short that waiting shows, and a sequence for each of 128 processors.
STUDIED = (course_case(1, 256, LSTM), replace(course_case(128, 256, LSTM), T=64))
STUDIED_SPLITS = ("batch", "units")

COURSE_CASES = _timed(COURSE_SIZES, RNN, LSTM)
PYTORCH = Peer("torch-rnn", "PyTorch", "recurrent_peer")
PANELS = Lab(
    "rnn-panels",
    "Panels and tiles",
    "cpu",
    _checks(RNN, LSTM),
    COURSE_CASES,
    peers=(PYTORCH,),
)
LABS = (
    Lab("rnn-batch", "RNN, split by batch", "cpu", _checks(RNN), _timed(COURSE_SIZES[:2], RNN)),
    Lab("lstm-units", "LSTM, split by units", "cpu", _checks(LSTM), _timed(COURSE_SIZES[:2], LSTM)),
    PANELS,
)
