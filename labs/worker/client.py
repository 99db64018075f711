"""Starting workers, talking to them, and surviving them."""

import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import psutil

from gpulab import settings, units
from gpulab.errors import Finding, GpulabError, UnavailableError
from gpulab.machine import cpu
from gpulab.worker.channel import SET_UP_LIMIT

Progress = Callable[[str], None]

KEPT_OUTPUT = 4_000  # bytes of what the solution prints
POLL = 0.1
SIGNAL_CAUSES = {
    signal.SIGSEGV: "it touched memory that is not its own. Check the indices and the loop bounds",
    signal.SIGBUS: "it touched memory that is not its own. Check the indices and the loop bounds",
    signal.SIGFPE: "it divided an integer by zero",
    signal.SIGABRT: "an assert failed, or the C library found its heap overwritten",
    signal.SIGILL: "it ran an illegal instruction, which compilers put at undefined behaviour",
    signal.SIGKILL: "the system killed it, most likely because memory ran out",
}


@dataclass
class Reply:
    result: dict[str, Any] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    software: dict[str, str] = field(default_factory=dict)
    printed: str = ""
    seconds: float = 0.0  # with the process's start, if it was not yet running


class Worker:
    """A child process, started when first needed and again after every fault."""

    def __init__(self, library_threads: int = 1) -> None:
        self._library_threads = library_threads
        self._process: subprocess.Popen[bytes] | None = None
        self._replies = -1
        self._printed = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def ask(self, request: dict[str, Any], progress: Progress = lambda _: None) -> Reply:
        start = time.monotonic()
        try:
            reply = self._exchange(request, progress)
        except BaseException:  # an interrupt too: the worker may be in the middle of anything
            self.stop()
            raise
        reply.seconds = time.monotonic() - start
        # After these a CUDA context fails every call, and a C heap cannot be trusted.
        if any(f.kind in ("crash", "timeout", "out-of-bounds") for f in reply.findings):
            self.stop()
        reply.printed = self._printed[:KEPT_OUTPUT].decode(errors="replace")
        reply.printed += "\n... (more was printed)" * (len(self._printed) > KEPT_OUTPUT)
        return reply

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # the group: compilers too
        os.close(self._replies)
        with contextlib.suppress(OSError), process:  # closes its pipes and waits
            pass

    def _started(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None:
            return self._process
        self.stop()
        self._replies, theirs = os.pipe()
        limits = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), self._library_threads)
        limits["OMP_NUM_THREADS"] = cpu.cores()
        try:
            self._process = subprocess.Popen(
                self._command(theirs),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs],
                start_new_session=True,
                env=self._environment() | {name: str(limit) for name, limit in limits.items()},
            )
        finally:
            os.close(theirs)
        return self._process

    def _command(self, replies: int) -> list[str]:
        # -P: a student's numpy.py in the working folder must not shadow the real one.
        return [sys.executable, "-P", "-m", "gpulab.worker", str(replies), str(os.getpid())]

    def _environment(self) -> dict[str, str]:
        return dict(os.environ)

    def _watch(self, process: subprocess.Popen[bytes]) -> Callable[[], str | None]:
        """A function that says which limit the process has passed, if any."""
        ceiling = _resident(process) + int(0.9 * cpu.free_memory())
        cause = f"it used more than the {units.size(ceiling)} of free memory"
        return lambda: cause if _resident(process) > ceiling else None

    def _exchange(self, request: dict[str, Any], progress: Progress) -> Reply:
        process = self._started()
        assert process.stdin and process.stdout
        self._printed = b""
        with contextlib.suppress(BrokenPipeError):  # its death is reported below
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        stage: dict[str, Any] = {"stage": "starting", "limit": SET_UP_LIMIT, "theirs": False}
        since = watched = time.monotonic()
        excess = self._watch(process)
        pending, headline, patience = b"", None, settings.patience()
        with selectors.DefaultSelector() as selector:
            selector.register(self._replies, selectors.EVENT_READ)
            selector.register(process.stdout.fileno(), selectors.EVENT_READ)
            while True:
                ready = {key.fd: os.read(key.fd, 2**16) for key, _ in selector.select(POLL)}
                self._printed += ready.get(process.stdout.fileno(), b"")
                self._printed = self._printed[: KEPT_OUTPUT + 1]
                if ready.get(self._replies) == b"":
                    return self._lost(stage, "crash", cause_of_death(process))
                *lines, pending = (pending + ready.get(self._replies, b"")).split(b"\n")
                for message in map(json.loads, lines):
                    if "stage" not in message:
                        return _reply(message)
                    stage, since = message, time.monotonic()
                    headline = message.get("headline") or headline
                progress(headline or stage["stage"])
                if time.monotonic() - since > stage["limit"] * patience:
                    return self._lost(stage, "timeout", _overran(stage["limit"] * patience))
                if time.monotonic() - watched > POLL:
                    watched = time.monotonic()
                    if cause := excess():
                        return self._lost(stage, "crash", cause)

    def _lost(self, stage: dict[str, Any], kind: Any, cause: str) -> Reply:
        if not stage["theirs"]:
            printed = self._printed.decode(errors="replace").strip()
            cause = cause.partition(". ")[0]
            raise UnavailableError(
                f"gpulab's worker ended while {stage['stage']}: {cause}.\n{printed}"
            )
        return Reply(findings=(Finding(kind, f"Stopped while {stage['stage']}: {cause}."),))


def _reply(message: dict[str, Any]) -> Reply:
    if "unavailable" in message:
        raise UnavailableError(message["unavailable"])
    if "bug" in message:
        raise GpulabError(f"gpulab itself failed, not your code. Please report:\n{message['bug']}")
    findings = tuple(Finding.from_json(finding) for finding in message["findings"])
    return Reply(message["result"], findings, message["software"])


def _overran(limit: float) -> str:
    return (
        f"it had not finished after {limit:g} s. Look for a loop whose counter never reaches its "
        "bound, or a barrier that some threads skip. If the machine is only slow, set "
        "GPULAB_PATIENCE=3 to triple every limit"
    )


def cause_of_death(process: subprocess.Popen[bytes]) -> str:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    status = process.returncode
    if status is None or status >= 0:
        return f"it ended the process, with status {status}"
    for number in (number for number in signal.Signals if number == -status):
        return f"{number.name}, {SIGNAL_CAUSES.get(number, 'a signal ended the process')}"
    return f"signal {-status} ended the process"


def _resident(process: subprocess.Popen[bytes]) -> int:
    try:
        return int(psutil.Process(process.pid).memory_info().rss)
    except psutil.Error:
        return 0
