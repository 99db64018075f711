"""The cases that stand in for a GPU's: its full batch, and its repeated runs."""

from dataclasses import replace

from gpulab.catalog.convolution import Convolution
from gpulab.catalog.lab import Lab
from gpulab.catalog.labs import FULL_BATCH, MIB
from gpulab.measure.kinds import CPU_BATCH
from gpulab.measure.request import Case
from gpulab.plan.model import Copy, Plan, Step, View, Zero

TINY_IMAGES = Convolution(B=FULL_BATCH, C=1, M=1, H=3, W=4, K=2)


def long_cases(lab: Lab) -> list[Case]:
    """Far longer than the book's small cases, and still quick on a CPU."""
    if lab.long_checks:
        return [Case(f"long {n}", problem) for n, problem in enumerate(lab.long_checks, start=1)]
    problems = lab.timed(CPU_BATCH, 16 * MIB)
    if lab.is_convolution and lab.shapes != "layers":
        (tiny,) = lab.as_asked(TINY_IMAGES)
        problems = {"tiny images": tiny} | ({} if lab.runs_on == "gpu" else problems)
    elif lab.of_network:
        problems = {"tiny images": replace(lab.checks[0], B=FULL_BATCH // 10)}  # type: ignore[call-arg]
    return [Case(label, problem) for label, problem in problems.items()]


def twice(plan: Plan) -> Plan:
    """The plan on inputs of zeros, and then on the real ones. The emulator starts afresh for each
    plan, so only this shows a kernel that keeps its first output.
    """
    buffers = list(plan.buffers)
    aside: list[Step] = []
    back: list[Step] = []
    for index, buffer in enumerate(plan.buffers):
        if buffer.role == "input":
            real = View(index, 0, buffer.nbytes, buffer.dtype, True)
            kept = real._replace(buffer=len(buffers))
            buffers.append(replace(buffer, name="scratch", role="scratch"))
            aside += [Copy(kept, real, 0), Zero(real, 0)]
            back.append(Copy(real, kept, 0))
    return Plan(tuple(buffers), plan.sources, (*aside, *plan.steps, *back, *plan.steps))
