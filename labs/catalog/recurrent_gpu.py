"""The recurrent layer's labs on a GPU."""

import math
from dataclasses import dataclass

from gpulab import units
from gpulab.catalog.lab import Cases, Lab, Peer
from gpulab.catalog.problem import Problem, Reader, Values
from gpulab.catalog.recurrent import COURSE_CASES, COURSE_STEPS, LSTM, RNN, Recurrence
from gpulab.plan.model import Buffer


@dataclass(frozen=True)
class InputProjection(Problem):
    """The inputs' share of every gate, for all the steps at once."""

    T: int
    B: int
    I: int  # noqa: E741
    N: int  # gates of all the units

    tolerance = (1e-5, 1e-4)
    axes = ("step", "sequence", "gate")

    def buffers(self) -> tuple[Buffer, ...]:
        inputs = {"x": (self.T, self.B, self.I), "w_ih": (self.N, self.I)}
        inputs_and_biases = inputs | {"b_ih": (self.N,), "b_hh": (self.N,)}
        return (
            Buffer("z", (self.T, self.B, self.N), "float32", "output"),
            *(Buffer(name, shape, "float32", "input") for name, shape in inputs_and_biases.items()),
        )

    def input_scale(self, name: str) -> float:
        return 1 / math.sqrt(self.I) if name == "w_ih" else 1

    @property
    def flops(self) -> int:
        return 2 * self.T * self.B * self.I * self.N

    def expected(self, read: Reader, rows: range) -> Values:
        w_ih, b_ih, b_hh = (read(name, range(self.N)) for name in ("w_ih", "b_ih", "b_hh"))
        return read("x", rows) @ w_ih.T + b_ih + b_hh

    def describe(self) -> str:
        return (
            f"{units.count(self.I, 'input')} to {units.count(self.N, 'gate')}, on "
            f"{units.count(self.B, 'sequence')} of {units.count(self.T, 'step')}"
        )


def _both(*sizes: tuple[int, int, int, int]) -> tuple[Problem, ...]:
    return tuple(Recurrence(*size, gates) for size in sizes for gates in (RNN, LSTM))


def _projections(images: int, memory: int) -> Cases:
    return {
        "LSTM 1×128": InputProjection(COURSE_STEPS, 1, 128, LSTM * 128),
        "LSTM 64×512": InputProjection(COURSE_STEPS, 64, 512, LSTM * 512),
    }


CUDNN = Peer("cudnn-rnn", "cuDNN", "cudnn_recurrent_peer")
INPUTS = Lab(
    "rnn-inputs",
    "The inputs' product",
    "gpu",
    (InputProjection(3, 2, 5, 7), InputProjection(5, 15, 36, 68)),
    _projections,
    gpu_checks=(InputProjection(100, 131, 33, 131), InputProjection(100, 131, 20, 132)),
)
STEPS = Lab(
    "rnn-steps",
    "A launch per step",
    "gpu",
    _both((3, 2, 5, 7), (2, 9, 5, 37)),
    COURSE_CASES,
    peers=(CUDNN,),
    gpu_checks=_both((53, 13, 5, 131)),
    long_checks=_both((100, 3, 16, 33)),
)
PERSISTENT = Lab(
    "rnn-persistent",
    "Persistent kernel",
    "gpu",
    _both((3, 2, 5, 7), (4, 2, 5, 37)),  # one block holds these on any GPU
    COURSE_CASES,
    peers=(CUDNN,),
    # Several sequences to a block; then groups of blocks, in rounds; then the fallback.
    gpu_checks=(*_both((9, 601, 5, 7), (53, 151, 5, 301)), Recurrence(3, 2, 5, 1500, LSTM)),
    long_checks=_both((100, 3, 16, 64)),
)
LABS = (INPUTS, STEPS, PERSISTENT)

# For the scaling study. One block holds the weights, to be the baseline. The inputs are few, since
# their product uses the whole GPU.
STUDIED = (Recurrence(COURSE_STEPS, 1, 16, 64, LSTM), Recurrence(64, 128, 16, 64, LSTM))
