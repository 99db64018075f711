"""The functions that notebooks and scripts call.

SOLUTION is a launcher, a reference's name, the path of a .py file, or `gpulab.solution(lab)`.
Keywords that are not listed go to the launcher.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpulab import settings
from gpulab.catalog.labs import FULL_BATCH, find_lab
from gpulab.cells import notebooks
from gpulab.cells.notebook_files import course_notebooks
from gpulab.cells.solution import Solution, SolutionLike, among_references, resolve
from gpulab.display.benchmark import Benchmark
from gpulab.display.check import Check
from gpulab.display.comparison import Comparison
from gpulab.display.counts import Counts
from gpulab.display.profile import Profile
from gpulab.display.progress import ProgressLine
from gpulab.display.runs import Runs
from gpulab.display.sweep import Sweep
from gpulab.errors import UsageError
from gpulab.machine.gpu import Device
from gpulab.measure import hardware, kinds, session, sweeping
from gpulab.measure.engine import obtain
from gpulab.measure.outcome import Outcome
from gpulab.measure.request import Request
from gpulab.measure.subject import Subject
from gpulab.plan import recorder


def check(
    solution: SolutionLike, /, lab: str | None = None, *, sanitize: bool = False, **options: Any
) -> Check:
    """Compare the solution with float64 on fresh random inputs, from tiny shapes to full size.

    Kernels run on the emulator first, which watches every access. `sanitize` adds NVIDIA's
    compute-sanitizer, on a GPU.
    """
    subject = Subject.of(solution, lab, options)
    sanitizer = hardware.sanitizer(subject) if sanitize else None
    outcome = with_progress(kinds.check(subject))
    # It is no use on what cannot be launched, and what does not end must stay off the GPU.
    stopped = outcome.findings and not outcome.record
    if sanitizer and not stopped and all(f.kind != "timeout" for f in outcome.findings):
        sanitized = with_progress(sanitizer)
        outcome.passes.append(sanitized)
        outcome.findings = sanitized.findings or outcome.findings  # its findings have lines
    return Check(outcome)


def count(
    solution: SolutionLike, /, lab: str | None = None, *, line: int | None = None, **options: Any
) -> Counts:
    """Active lanes, sectors and bank conflicts for each line as written, from the emulator.

    It draws one warp's costliest accesses, or all those of `line`.
    """
    return Counts(with_progress(kinds.counts(Subject.of(solution, lab, options))), line)


def benchmark(
    solution: SolutionLike, /, lab: str | None = None, *, images: int | None = None, **options: Any
) -> Benchmark:
    """Time both layers, on 10,000 images on a GPU and 100 on a CPU.

    "cudnn" times the GPU's library, and "torch-conv" PyTorch's convolution on the CPU.
    """
    return Benchmark(with_progress(kinds.benchmark(Subject.of(solution, lab, options), images)))


def profile(
    solution: SolutionLike,
    /,
    lab: str | None = None,
    *,
    images: int | None = None,
    whole_program: bool = False,
    counters: bool = True,
    **options: Any,
) -> Profile:
    """Trace the launcher's work, warm, and read Nsight Compute's counters for its kernels.

    With `whole_program`, trace a whole run of the network from a cold start. With
    `counters=False`, give the trace alone.
    """
    subject = Subject.of(solution, lab, options)
    trace = with_progress(kinds.profile(subject, images, whole_program))
    has_kernels = not (subject.solution.peer or subject.solution.missing)
    if whole_program or not counters or not has_kernels or trace.findings:
        return Profile(trace)
    counted = with_progress(hardware.counters(subject, images))
    counts = None if counted.passed else with_progress(kinds.counts(subject))
    if counts and counts.findings and not trace.passed:
        return Profile(counts)
    return Profile(trace, counted, counts)


def sweep(
    solution: SolutionLike,
    /,
    lab: str | None = None,
    *,
    images: int | None = None,
    scheduler: str | None = None,
    **values: Any,
) -> Sweep:
    """Check and time every combination of the keywords' values. Run it again to resume.

    With the address of a Dask `scheduler`, its workers measure the points.
    """
    subject, axes = Subject.of(solution, lab, {}), sweeping.axes_of(values)
    with ProgressLine("Sweep") as progress:
        return Sweep(
            subject.title, axes, sweeping.sweep(subject, images, axes, progress, scheduler)
        )


def run(
    solution: SolutionLike,
    /,
    lab: str | None = None,
    *,
    images: int | Iterable[int] = FULL_BATCH,
    weights: str | Path | None = None,
    **options: Any,
) -> Runs:
    """Classify test images with the whole network, in a fresh process for each count.

    "torch-cpu" and "torch-gpu" run PyTorch's. On the CPU a long run stops early, and says so.
    The weights are by default the course's.
    """
    subject, file = Subject.of(solution, lab, options), Path(weights) if weights else None
    counts = list(images) if isinstance(images, Iterable) else [images]
    if not counts:
        raise UsageError("images is empty. Give a count, or several: images=[100, 1000].")
    requests = [kinds.whole_run(subject, n, file, settings.cpu_seconds()) for n in counts]
    return Runs([with_progress(request) for request in requests])


def compare(*benchmarks: Benchmark) -> Comparison:
    """Benchmarks side by side, with speeds against cuDNN if it is among them, else the first."""
    return Comparison(benchmarks)


def solution(lab: str) -> Solution:
    """Your own `forward` for a lab, from the chapter as you last saved it."""
    if among_references.get():
        return resolve(lab)
    return notebooks.saved_solution(find_lab(lab).name, course_notebooks())


def device() -> Device:
    """The GPU that the launcher is being called for."""
    plan = recorder.active.get()
    return plan.device if plan else session.target()


def with_progress(request: Request) -> Outcome:
    with ProgressLine(request.title[0].upper() + request.title[1:]) as progress:
        return obtain(request, progress)
