"""A job's verdict, and whether a failure is the team's or the machine's."""

from dataclasses import replace
from functools import cache

from gpulab.errors import GpulabError, UnavailableError
from gpulab.grading import sandbox
from gpulab.grading.job import Job, Verdict
from gpulab.grading.replay import NEEDS_A_GPU, Replay
from gpulab.machine.gpu import Device
from gpulab.measure import session
from gpulab.measure.gpu_lock import shared_cpu
from gpulab.worker.client import Worker

NO_GPU = "The emulator does not run this code, so it awaits a GPU."

_sound: set[tuple[str, Device | None]] = set()  # the references that have passed in this process


def judge(job: Job) -> Verdict:
    gpu = own_gpu()
    try:
        with shared_cpu():
            first = Replay(job, gpu)
            verdict = first.verdict()
            if verdict.status == "failed":
                _require_sound_machine(job, gpu, afresh=first.may_be_accident)
            if first.may_be_accident:
                verdict = Replay(job, gpu).verdict()
    except (GpulabError, OSError) as error:
        verdict = ungraded(error)
    return replace(verdict, confined=sandbox.obstacle() is None)


@cache
def own_gpu(_: object = None) -> Device | None:
    """Takes an argument, so that it can be a job."""
    with Worker() as worker:
        found = session.probe(worker)
    return found if isinstance(found, Device) else None


def ungraded(error: Exception) -> Verdict:
    return Verdict("ungraded", notes=(NO_GPU,) * (NEEDS_A_GPU in str(error)), detail=str(error))


def _require_sound_machine(job: Job, gpu: Device | None, afresh: bool) -> None:
    """A broken compiler, or an unfair hidden shape, fails the reference solution too."""
    if not job.reference:
        return
    control = replace(job, cells=job.reference[0], companions=job.reference[1:], baseline=None)
    if (control.key, gpu) in _sound and not afresh:
        return
    verdict = Replay(control, gpu).verdict()
    if verdict.status != "passed":
        what = "a hidden shape of course.toml" if verdict.detail else "on this machine"
        raise UnavailableError(
            f"It failed, but the reference solution also fails {what}: "
            f"{verdict.detail or verdict.findings[0].message}"
        )
    _sound.add((control.key, gpu))
