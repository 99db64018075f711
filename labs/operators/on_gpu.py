"""The recurrent operators on CUDA tensors: lab rnn-persistent's plan, on the caller's stream."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from gpulab.catalog.recurrent import LSTM, Recurrence
from gpulab.catalog.recurrent_gpu import PERSISTENT, STEPS
from gpulab.cells.solution import Solution
from gpulab.operators.solutions import solution
from gpulab.plan.model import Buffer
from gpulab.worker.program import Program

if TYPE_CHECKING:
    from gpulab.library.queueing import Replay

ALIGNMENT = 16  # bytes: the kernels load four floats at a time
NOT_ALL_RESIDENT = 720  # CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE


def forward(problem: Recurrence, y: Tensor, c: Tensor, given: Sequence[Tensor]) -> None:
    gpu = y.get_device()
    with torch.cuda.device(gpu):
        tensors = [y, *map(_packed, given), *[c] * (problem.G == LSTM)]
        try:
            _run(PERSISTENT.name, problem, tensors, gpu)
        except RuntimeError as error:
            # A process may be granted fewer SMs than its GPU has, as under MPS.
            if getattr(error, "status", None) != NOT_ALL_RESIDENT:
                raise
            _run(STEPS.name, problem, tensors, gpu)


def _run(lab: str, problem: Recurrence, tensors: list[Tensor], gpu: int) -> None:
    from gpulab.library import queueing  # needs CuPy, which the CPU does not

    stream = torch.cuda.current_stream(gpu).cuda_stream
    replay = _replay(solution(lab), problem, gpu, stream, queueing.thread_of(stream))
    # PyTorch hands freed memory only to later work on the same stream, so these may go at once.
    scratch = [
        tensors[0].new_empty(buffer.nbytes, dtype=torch.uint8)
        for buffer in replay.buffers[len(tensors) :]
    ]
    replay([tensor.data_ptr() for tensor in (*tensors, *scratch)])


@lru_cache(maxsize=256)
def _replay(
    launcher: Solution, problem: Recurrence, gpu: int, stream: int, thread: int
) -> "Replay":
    from gpulab.library import queueing

    return queueing.Replay(_program(launcher, problem, gpu), gpu, stream)


@lru_cache(maxsize=256)
def _program(launcher: Solution, problem: Recurrence, gpu: int) -> Program:
    from gpulab.library import queueing

    last_cell = [Buffer("c", (problem.B, problem.H), "float32", "output")] * (problem.G == LSTM)
    return queueing.program_for(launcher, [*problem.buffers(), *last_cell], gpu)


def _packed(tensor: Tensor) -> Tensor:
    fine = tensor.is_contiguous() and not tensor.data_ptr() % ALIGNMENT
    return tensor if fine else tensor.clone(memory_format=torch.contiguous_format)
