"""Answering a request on the emulator. Its verdicts are quick to make again, so none is stored."""

import contextlib
import json

from gpulab import settings
from gpulab.emulator import compiler
from gpulab.errors import UnavailableError
from gpulab.files import write_atomically
from gpulab.measure import session
from gpulab.measure.outcome import Outcome
from gpulab.measure.request import Request, Traced
from gpulab.worker.client import Progress, Worker


def emulate(request: Request, progress: Progress) -> Outcome:
    if not settings.emulating():
        raise UnavailableError("GPULAB_EMULATOR is off.")
    traced = Traced(request, session.target())
    # A sweep resumes: its passes are remembered, and its failures are quickly found again.
    memo = compiler.folder() / f"passed-{traced.key[:32]}.json" if request.reuse else None
    if memo:
        with contextlib.suppress(OSError, ValueError):
            return Outcome(request, "emulated", result=json.loads(memo.read_bytes()))
    with Worker() if request.own_worker else contextlib.nullcontext(session.worker) as worker:
        reply = worker.ask(traced.message(request.job), progress)
    result = reply.result | {"printed": reply.printed, "elapsed": reply.seconds}
    if memo and not reply.findings:
        with contextlib.suppress(OSError):
            write_atomically(memo, json.dumps(result))
    return Outcome(request, "emulated", findings=reply.findings, result=result)
