"""Getting a submission's plans from the tracer, which that submission may have taken over."""

import contextlib
import json
import math
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

from gpulab import settings, units
from gpulab.catalog.problem import Problem
from gpulab.errors import Kind, SolutionError, fault
from gpulab.grading.job import Job
from gpulab.grading.sandbox import Sandbox, excess
from gpulab.machine.gpu import Device
from gpulab.plan.model import Plan
from gpulab.plan.vetting import vet

CPU_SECONDS, SECONDS = 20, 60  # for all of a lab's cases together
OUTPUT = 64 * 2**20  # bytes
LONGEST_MESSAGE = 4_000
POLL = 0.1


def trace(job: Job, problems: Sequence[Problem], device: Device) -> list[Plan]:
    request = {
        "cells": asdict(job.cells),
        "companions": [asdict(cells) for cells in job.companions],
        "device": asdict(device),
        "problems": [problem.to_json() for problem in problems],
        "seconds": math.ceil(CPU_SECONDS * settings.patience()),
    }
    with Sandbox(job.private) as sandbox:
        reply = _run(sandbox, request)
    try:
        answer = json.loads(reply)
        if "finding" in answer:
            raise _finding(answer["finding"])
        pairs = list(zip(problems, answer["plans"], strict=True))
    except (ValueError, TypeError, LookupError, RecursionError):
        raise fault("crash", "The lab's Python ended its process, or left no plan.") from None
    if job.lab.runs_on == "python":
        return [Plan(problem.buffers()) for problem in problems]
    language = "cuda" if job.lab.runs_on == "gpu" else "c"
    lab = job.lab
    plans = [vet(text, problem.buffers(), language, lab.library) for problem, text in pairs]
    for plan in plans:
        lab.require_own_work(plan)
    return plans


def _finding(given: dict[str, Any]) -> SolutionError:
    kind: Kind = given["kind"] if given["kind"] in get_args(Kind) else "launch"
    return fault(kind, str(given["message"])[:LONGEST_MESSAGE].encode(errors="replace").decode())


def _run(sandbox: Sandbox, request: dict[str, Any]) -> bytes:
    with tempfile.TemporaryFile() as question:
        question.write(json.dumps(request).encode())
        question.seek(0)
        process = subprocess.Popen(
            sandbox.command(["-m", "gpulab.grading.tracer"]),
            stdin=question,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=sandbox.environment(),
            start_new_session=True,
        )
    with process:
        try:
            reply = _read(process)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    # The system enforces the limit on CPU time with this signal. bubblewrap adds 128 to it.
    if not reply and process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL):
        raise _overran(request["seconds"])
    return reply


def _read(process: "subprocess.Popen[bytes]") -> bytes:
    assert process.stdout
    reply, limit = bytearray(), SECONDS * settings.patience()
    start = watched = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while time.monotonic() - start < limit:
            if selector.select(POLL):
                if not (piece := os.read(process.stdout.fileno(), 2**20)):
                    return bytes(reply)
                reply += piece
            if len(reply) > OUTPUT:
                raise fault("launch", f"The launcher's plans are over {units.size(OUTPUT)} long.")
            if time.monotonic() - watched > POLL:
                watched = time.monotonic()
                if cause := excess(process.pid):
                    raise fault("crash", f"The lab's Python was stopped: {cause}.")
    raise _overran(limit)


def _overran(limit: float) -> SolutionError:
    return fault("timeout", f"The lab's Python had not finished after {limit:g} s. Does it end?")
