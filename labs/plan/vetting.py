"""Reading a plan that anyone may have written: only what a launcher could make gets through."""

import re
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from gpulab.errors import fault
from gpulab.plan.libraries import BLAS_HEADER, Library, library_of
from gpulab.plan.model import (
    Buffer,
    Call,
    Copy,
    Launch,
    Memory,
    Plan,
    Record,
    SetConstant,
    Source,
    Step,
    View,
    Wait,
    Zero,
)
from gpulab.plan.modules import MAX_STRUCTURE
from gpulab.plan.recorder import MAX_STEPS

MOST_SOURCES, MOST_BUFFERS, MOST_STREAMS, MOST_ARGUMENTS, MOST_THREADS = 64, 50_000, 1024, 256, 1024
LONGEST_SOURCE, LONGEST_WORD = 2**20, 4_096  # characters
HUGE = 2**64
DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}
NAME = re.compile(r"[\w:<>,. *+()-]{1,200}")
HEX = re.compile(rf"(?:[0-9a-f]{{2}}){{0,{MAX_STRUCTURE}}}")
# Flags that only tune the code: none names a file, a library or a program to run.
TUNING_FLAG = re.compile(
    r"-(O\w*|g\d?|w|lm|pthread|std=\w+|[DU]\w+(=[\w.+-]*)?|W[\w=-]+|m[\w=.+-]+"
    r"|f(?!plugin|use-ld|profile|module)[\w=-]+)"
)


class _Unfit(Exception):
    pass


def vet(text: str, arrays: Sequence[Buffer], language: str, library: Library | None = None) -> Plan:
    """The plan, if it has exactly the lab's `arrays`, and code in its `language` and `library`."""
    try:
        plan = Plan.loads(text)
        _vet_buffers(plan.buffers, arrays)
        _require(len(plan.sources) <= MOST_SOURCES, f"it has over {MOST_SOURCES} modules")
        for source in plan.sources:
            _vet_source(source, language)
            allowed = library_of(source) in (None, library)
            _require(allowed, f"this lab is to be written without {BLAS_HEADER}")
        _require(0 < len(plan.steps) <= MAX_STEPS, "it has no steps, or too many")
        sizes = [buffer.nbytes for buffer in plan.buffers]
        for step in plan.steps:
            _vet_step(step, plan, sizes)
    except _Unfit as unfit:
        raise fault("argument", f"The launcher's plan is refused: {unfit}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise fault("argument", "The launcher's plan is refused: it is malformed.") from None
    return plan


def _require(condition: object, complaint: str = "it is malformed") -> None:
    if not condition:
        raise _Unfit(complaint)


def _below(value: Any, end: int) -> bool:
    return type(value) is int and 0 <= value < end


def _is_word(value: Any) -> bool:
    return type(value) is str and len(value) <= LONGEST_WORD and value.isprintable()


def _vet_buffers(buffers: Sequence[Buffer], arrays: Sequence[Buffer]) -> None:
    _require(tuple(buffers[: len(arrays)]) == tuple(arrays), "it changes the lab's arrays")
    _require(len(buffers) <= MOST_BUFFERS, f"it has over {MOST_BUFFERS:,} arrays")
    for buffer in buffers:
        _require(len(buffer.shape) <= 32 and all(_below(n, HUGE) for n in buffer.shape))
    for buffer in buffers[len(arrays) :]:
        _require(buffer.name == buffer.role == "scratch", "it adds an input or an output")
        _require(buffer.dtype in DTYPES and buffer.memory in get_args(Memory))


def _vet_source(source: Source, language: str) -> None:
    wanted = "CUDA" if language == "cuda" else "C"
    _require(source.language == language, f"this lab takes only {wanted}")
    _require(type(source.text) is str and len(source.text.encode()) <= LONGEST_SOURCE)
    _require(source.cell is None or _is_word(source.cell))
    _require(source.threads is None or _below(source.threads, MOST_THREADS + 1))
    for name, value in source.defines:
        _require(name.isidentifier() and _is_word(value))
    for flag in source.flags:
        _require(_is_word(flag))
        _require(
            TUNING_FLAG.fullmatch(flag),
            f"the grader takes only flags that tune your own code, and {flag} is not one",
        )


def _vet_step(step: Step, plan: Plan, sizes: list[int]) -> None:
    if isinstance(step, Launch | Call | SetConstant):
        _require(_below(step.source, len(plan.sources)) and NAME.fullmatch(step.name))
        _require((plan.sources[step.source].language == "c") == isinstance(step, Call))
    if not isinstance(step, Call):
        _require(_below(step.stream, MOST_STREAMS), f"it has over {MOST_STREAMS:,} streams")
    if isinstance(step, Record | Wait):
        _require(_below(step.event, MAX_STEPS + 1))
    if isinstance(step, Launch):
        _require(len(step.grid) == len(step.block) == 3 and type(step.cooperative) is bool)
        numbers = (*step.grid, *step.block, step.shared_mem)
        _require(all(type(n) is int and abs(n) < HUGE for n in numbers))
    if isinstance(step, Launch | Call):
        _require(len(step.args) <= MOST_ARGUMENTS)
        for value in step.args:
            _vet_argument(value, plan, sizes)
    moved = [step.to] if isinstance(step, Copy | Zero) else []
    moved += [step.origin] if isinstance(step, Copy | SetConstant) else []
    for view in moved:
        _vet_view(view, plan, sizes)
        _require(view.contiguous and view.nbytes == moved[0].nbytes)


def _vet_argument(value: Any, plan: Plan, sizes: list[int]) -> None:
    if type(value) is int:
        _require(abs(value) < HUGE, "a number is too large")
    elif isinstance(value, View):
        _vet_view(value, plan, sizes)
    elif type(value) is dict:
        _require(list(value) == ["hex"] and HEX.fullmatch(value["hex"]))
    else:
        _require(value is None or type(value) is float or _is_word(value))


def _vet_view(view: View, plan: Plan, sizes: list[int]) -> None:
    _require(_below(view.buffer, len(sizes)) and view.dtype == plan.buffers[view.buffer].dtype)
    _require(type(view.contiguous) is bool and type(view.offset) is type(view.nbytes) is int)
    # A strided view is never used: binding refuses it, and names the parameter.
    inside = 0 <= view.offset <= view.offset + view.nbytes <= sizes[view.buffer]
    _require(inside or not view.contiguous, "a view lies outside its array")
