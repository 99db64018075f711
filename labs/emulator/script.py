"""A plan as the words and numbers that runtime/main.cpp reads, and the process that reads them."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from gpulab.emulator import compiler
from gpulab.emulator.building import Build
from gpulab.errors import UnavailableError
from gpulab.plan.model import Copy, Launch, Plan, SetConstant, View, Zero

# These follow the enumerations of runtime/state.h and include/calls.h.
Mode = Literal["plain", "checking", "counting", "sampling"]
ROLES = ("input", "output", "scratch")
OPERATIONS = ("load", "store", "atomic")
SPACES = ("global", "shared", "dynamic", "constant", "local")

Entry = dict[str, Any]  # one line of the runtime's report


class Limits(NamedTuple):
    """Seconds of CPU time."""

    block: float
    run: float


class Memory(NamedTuple):
    """A file that holds every buffer between two guard bands; -1 for none, and zeros."""

    file: int
    starts: Sequence[int]
    guard: int


@dataclass
class Script:
    plan: Plan
    builds: Sequence[Build]
    arguments: Mapping[int, Sequence[View | bytes]]  # by step
    mode: Mode
    limits: Limits
    printed: str = ""
    _process: "subprocess.Popen[bytes] | None" = field(default=None, repr=False)
    _cancelled: bool = False

    def run(self, memory: Memory) -> list[Entry]:
        runner = shlex.split(os.environ.get("GPULAB_EMULATOR_RUNNER", ""))
        try:
            self._process = subprocess.Popen(
                [*runner, str(compiler.runtime())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[memory.file] * (memory.file >= 0),
            )
        except OSError as error:
            raise UnavailableError(
                f"The emulator cannot be started from {compiler.folder()}: {error.strerror}. "
                "Name another folder in GPULAB_CACHE."
            ) from None
        if self._cancelled:
            self._process.kill()
        report, printed = self._process.communicate(self._text(memory).encode())
        self.printed = self.printed or printed.decode(errors="replace")
        lines = report.decode(errors="replace").splitlines()
        if not lines or '"end"' not in lines[-1]:
            status = self._process.returncode
            raise UnavailableError(f"The emulator ended with status {status}. Did memory run out?")
        return [json.loads(line) for line in lines]

    def cancel(self) -> None:
        self._cancelled = True
        if self._process:
            self._process.kill()

    def _text(self, memory: Memory) -> str:
        rows: list[list[Any]] = [
            [get_args(Mode).index(self.mode), memory.file, *(round(1e3 * s) for s in self.limits)]
        ]
        for buffer, start in zip(self.plan.buffers, memory.starts, strict=True):
            sizes = (memory.guard, buffer.nbytes, np.dtype(buffer.dtype).itemsize)
            rows.append(["buffer", start, *sizes, ROLES.index(buffer.role)])
        for build in self.builds:
            path = str(build.library).encode(sys.getfilesystemencoding(), "surrogateescape")
            rows.append(["module", len(path), *path])
        rows += (["step", index, *self._step(index)] for index in range(len(self.plan.steps)))
        return "\n".join(" ".join(map(str, row)) for row in rows)

    def _step(self, index: int) -> list[Any]:
        """Steps run in the order given, so streams and events need no words."""
        step = self.plan.steps[index]
        if isinstance(step, Launch):
            kernel = self.builds[step.source].kernels.index(step.name)
            words = ["launch", step.source, kernel, *step.grid, *step.block, step.shared_mem]
            words.append(len(self.arguments[index]))
            for value in self.arguments[index]:
                words += [1, *value[:2]] if isinstance(value, View) else [0, len(value), *value]
            return words
        if isinstance(step, Copy):
            return ["copy", *step.to[:2], *step.origin[:3]]
        if isinstance(step, Zero):
            return ["zero", *step.to[:3]]
        if isinstance(step, SetConstant):
            constant = self.builds[step.source].constants.index(step.name)
            return ["constant", step.source, constant, *step.origin[:3]]
        return []
