"""Answering a request on the emulator. Its verdicts are quick to make again, so none is stored."""

import contextlib
import json
from pathlib import Path

from gpulab import settings
from gpulab.emulator import compiler
from gpulab.errors import UnavailableError
from gpulab.files import write_atomically
from gpulab.measure import session
from gpulab.measure.outcome import Outcome
from gpulab.measure.request import Request, Traced
from gpulab.worker.client import Progress, Reply, Worker


def emulate(request: Request, progress: Progress) -> Outcome:
    traced = traced_for_emulator(request)
    if earlier := remembered(traced):
        return earlier
    with Worker() if request.own_worker else contextlib.nullcontext(session.worker) as worker:
        return emulated(traced, worker.ask(traced.message(request.job), progress))


def traced_for_emulator(request: Request) -> Traced:
    if not settings.emulating():
        raise UnavailableError("GPULAB_EMULATOR is off.")
    return Traced(request, session.target())


def remembered(traced: Traced) -> Outcome | None:
    """A sweep resumes: its passes are remembered, and its failures are quickly found again."""
    if traced.request.reuse:
        with contextlib.suppress(OSError, ValueError, UnavailableError):
            result = json.loads(_memo(traced).read_bytes())
            return Outcome(traced.request, "emulated", result=result)
    return None


def emulated(traced: Traced, reply: Reply) -> Outcome:
    result = reply.result | {"printed": reply.printed, "elapsed": reply.seconds}
    if traced.request.reuse and not reply.findings:
        # A cluster's emulator may have answered for a machine that has no compiler.
        with contextlib.suppress(OSError, UnavailableError):
            write_atomically(_memo(traced), json.dumps(result))
    return Outcome(traced.request, "emulated", findings=reply.findings, result=result)


def _memo(traced: Traced) -> Path:
    return compiler.folder() / f"passed-{traced.key[:32]}.json"
