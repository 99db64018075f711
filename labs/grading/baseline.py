"""The time that speed marks are relative to, taken once on each GPU that grades."""

import statistics
from functools import cache
from typing import Any

from gpulab.catalog.labs import ANY_CONVOLUTION, find_lab
from gpulab.cells.solution import resolve
from gpulab.errors import SolutionError, UnavailableError
from gpulab.grading.job import Job
from gpulab.machine.gpu import Device
from gpulab.measure import kinds, timing
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.network.architecture import NETWORKS
from gpulab.worker.client import Worker


def seconds(job: Job, gpu: Device) -> float:
    """The caller has the sole use of the GPU."""
    return _measured(job.baseline, job.network, gpu)


@cache
def _measured(name: str, network: str, gpu: Device) -> float:
    subject = Subject(resolve(name), find_lab(ANY_CONVOLUTION.name, NETWORKS[network]), {})
    try:
        message = Traced(kinds.benchmark(subject, None), gpu).message("evaluate")
        with Worker() as worker:
            # As a submission is timed, with a check after every repeat.
            reply = worker.ask(message | {"untrusted": True})
        if reply.findings:
            raise SolutionError(*reply.findings)
    except SolutionError as error:
        raise UnavailableError(f"The baseline, {name}, fails here: {error}") from None
    return total_seconds(reply.result)


def total_seconds(result: dict[str, Any]) -> float:
    if ratio := timing.slowdown(result.get("control", [])):
        raise UnavailableError(
            f"A fixed control kernel varied by {ratio - 1:.0%}: was the GPU in use?"
        )
    return sum(statistics.median(case["seconds"]) for case in result["cases"] if "seconds" in case)
