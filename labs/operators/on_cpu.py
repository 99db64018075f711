"""The recurrent operators on CPU tensors: the C of lab rnn-panels, called through ctypes."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from gpulab.catalog.recurrent import LSTM, PANELS, Recurrence
from gpulab.cells.solution import Solution
from gpulab.measure.subject import Subject
from gpulab.operators.solutions import solution
from gpulab.toolchain import cc
from gpulab.worker.backend import loaded_library
from gpulab.worker.recurrent.native import Native, source_of


def forward(problem: Recurrence, y: Tensor, c: Tensor, given: Sequence[Tensor]) -> None:
    inputs = [tensor.contiguous() for tensor in given[:6]]  # held here until C has finished
    if problem.G == LSTM:
        c.copy_(given[6])
    addresses = [tensor.data_ptr() for tensor in (y, c, *inputs)]
    _compiled(solution(PANELS.name)).forward(addresses, problem, torch.get_num_threads(), "either")


@lru_cache(maxsize=1)
def _compiled(launcher: Solution) -> Native:
    plan = Subject(launcher, PANELS, {}).plan(PANELS.checks[-1], None)
    return Native(loaded_library(cc.compile_c(source_of(plan))))
