"""Running C or Python that is not trusted in a process apart from the one that judges it.

`python -m gpulab.worker.apart FD` is that process. All that comes back from it is the arrays, and
a few words if it failed.
"""

import contextlib
import importlib.abc
import os
import pickle
import socket
import subprocess
import sys
from functools import cache
from typing import Any

from gpulab.catalog.labs import LABS
from gpulab.catalog.problem import Problem
from gpulab.cells.notebooks import LabCells, load
from gpulab.errors import GpulabError, fault
from gpulab.worker.backend import CpuBackend
from gpulab.worker.client import cause_of_death
from gpulab.worker.confined import LIBRARIES
from gpulab.worker.mirror import Mirror, mapped
from gpulab.worker.program import Program
from gpulab.worker.runners import PlanRunner, PythonRunner, Runner
from gpulab.worker.workspace import Workspace

DONE, FAILED = b".", b"!"
LONGEST_COMPLAINT = 4_000


class ApartRunner(Runner):
    def __init__(
        self, problem: Problem, program: Program, cells: LabCells | None, mirror: Mirror
    ) -> None:
        self.name = PythonRunner.name if cells else program.names()
        self._work, self._mirror = pickle.dumps((problem, program, cells)), mirror

    def run(self) -> None:
        process, line = _child()
        self._mirror.send()
        answer = b""
        with contextlib.suppress(OSError):
            socket.send_fds(line, [b"?"], [self._mirror.descriptor])
            line.sendall(self._work)
            answer = line.recv(LONGEST_COMPLAINT)
        if answer.startswith(FAILED):
            raise fault("crash", answer[1:].decode(errors="replace"))
        if answer != DONE:
            raise fault("crash", f"Stopped while running {self.name}: {cause_of_death(process)}.")
        self._mirror.receive()


@cache
def _child() -> tuple["subprocess.Popen[bytes]", socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", "-m", "gpulab.worker.apart", str(theirs.fileno())]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]), ours


class _NoLibraries(importlib.abc.MetaPathFinder):
    allowed: str | None = None

    def find_spec(self, name: str, *_: Any) -> None:
        if name in LIBRARIES and name != self.allowed:
            raise ImportError(f"the lab is to write this yourself, so the grader has no {name}")


def _serve(line: socket.socket) -> None:
    finder = _NoLibraries()
    sys.meta_path.insert(0, finder)
    loaded = cache(load)
    while descriptors := socket.recv_fds(line, 1, 1)[1]:
        with line.makefile("rb") as stream:
            problem, program, cells = pickle.load(stream)
        finder.allowed = LABS[cells.lab].library if cells else None
        buffers = program.plan.buffers
        try:
            with Workspace(buffers, mapped(descriptors[0], buffers)) as workspace:
                if cells:
                    PythonRunner(loaded(cells), problem, workspace).run()
                else:
                    PlanRunner(program, workspace, CpuBackend()).run()
        except GpulabError as error:
            line.sendall((FAILED + str(error).encode(errors="replace"))[:LONGEST_COMPLAINT])
        else:
            line.sendall(DONE)
        os.close(descriptors[0])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
