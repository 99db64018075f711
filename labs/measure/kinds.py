"""The kinds of measurement, each as a request."""

import math
import numbers
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpulab import units
from gpulab.catalog.fusion import Inference
from gpulab.catalog.lab import LARGE_BATCH, Cases, layers_of
from gpulab.catalog.labs import FULL_BATCH, GIB, MIB
from gpulab.catalog.problem import Problem
from gpulab.cells.solution import LAYER_PEERS
from gpulab.errors import BadFileError, UnavailableError, UsageError
from gpulab.measure.request import Case, Request
from gpulab.measure.subject import Subject
from gpulab.network import choice, dataset
from gpulab.network.weights import Weights, load_weights

CPU_BATCH = 100
SMALL_GPU = 3.5 * GIB
COUNTED_MEMORY = MIB
QUICK_FLOPS = 15e6  # one image of either layer, and the small odd shapes


def check(subject: Subject) -> Request:
    """The lab's small cases, then on a GPU the full batch, where indices and grids overflow."""
    _refuse_frameworks(subject)

    def cases(memory: int) -> list[Case]:
        large = _large_cases(subject, None, memory) if subject.on_gpu else []
        return small_cases(subject) + [case._replace(timed=False) for case in large]

    request = Request("check", "evaluate", subject, cases, "", {"repeats": subject.lab.repeats})
    return _with_emulation(request, _on_emulator("check", subject, _numbered(subject.lab.emulated)))


def counts(subject: Subject, problems: Cases | None = None) -> Request:
    """By default on one image of each layer, or a small size of what the lab times."""
    require_kernels(subject, "count")
    problems = problems or subject.lab.timed(1, COUNTED_MEMORY)
    if any(problem.bytes > 4 * COUNTED_MEMORY for problem in problems.values()):
        problems = {"one case": subject.lab.checks[-1]}  # the lab's sizes are fixed
    return _on_emulator("counts", subject, [Case(*item) for item in problems.items()])


def _on_emulator(kind: str, subject: Subject, cases: list[Case]) -> Request:
    parameters = {"counting": kind == "counts"}
    return Request(kind, "emulate", subject, lambda memory: cases, "", parameters, emulated=True)


def _with_emulation(request: Request, emulation: Request) -> Request:
    return replace(request, emulation=emulation) if _has_kernels(request.subject) else request


def require_kernels(subject: Subject, tool: str) -> None:
    if not _has_kernels(subject):
        raise UsageError(f"{tool} is for CUDA kernels of your own, and {subject.title} has none.")


def _has_kernels(subject: Subject) -> bool:
    return subject.on_gpu and not subject.solution.peer


def benchmark(subject: Subject, images: int | None) -> Request:
    _refuse_frameworks(subject)
    detail = _images_detail(subject, images)
    return Request(
        "benchmark",
        "evaluate",
        subject,
        lambda memory: _large_cases(subject, images, memory),
        detail,
        {"repeats": subject.lab.repeats},
    )


def point(subject: Subject, images: int | None) -> Request:
    """One point of a sweep: a check and a benchmark in one."""
    _refuse_frameworks(subject)
    request = Request(
        "point",
        "evaluate",
        subject,
        lambda memory: small_cases(subject) + _large_cases(subject, images, memory),
        _images_detail(subject, images),
        {"repeats": (5, 9)},
        reuse=True,
    )
    quick = [case for case in _numbered(subject.lab.emulated) if case.problem.flops <= QUICK_FLOPS]
    return _with_emulation(request, replace(_on_emulator("point", subject, quick), reuse=True))


def profile(subject: Subject, images: int | None, whole_program: bool) -> Request:
    if not subject.on_gpu:
        raise UsageError(
            f"profile traces the GPU, and {subject.title} runs on the CPU. Use benchmark or run."
        )
    if whole_program:
        count = FULL_BATCH if images is None else images
        return _network("profile", "profile", subject, count, None, math.inf, whole_program=True)
    _refuse_frameworks(subject)
    return Request(
        "profile",
        "profile",
        subject,
        lambda memory: _large_cases(subject, images, memory),
        _images_detail(subject, images),
        {"whole_program": False},
        own_worker=True,
    )


def whole_run(subject: Subject, images: int, weights: Path | None, seconds: float) -> Request:
    """On the CPU, the run ends with the batch during which `seconds` pass.

    With no `weights`, they are the course's.
    """
    return _network("run", "whole_run", subject, images, weights, seconds)


def _network(
    kind: str,
    job: str,
    subject: Subject,
    images: int,
    weights_file: Path | None,
    seconds: float,
    **parameters: Any,
) -> Request:
    is_whole = isinstance(subject.lab.checks[0], Inference)
    is_library = subject.solution.peer in LAYER_PEERS or subject.lab_peer
    if is_library or not (subject.lab.is_convolution or is_whole):
        raise UsageError(
            f"{subject.title} cannot run the network. That takes a solution to a convolution lab "
            'or to lab streamed, "torch-cpu" or "torch-gpu".'
        )
    detail, images = _images_detail(subject, images), int(images)
    dataset.load_test_set(images)  # names a bad count or a damaged file before any process starts
    title = f"whole program, {detail}" if parameters else detail
    if weights_file:
        weights = load_weights(weights_file)
    else:
        try:
            weights, weights_file = choice.weights(), choice.weights_file()
        except (UnavailableError, BadFileError) as error:  # the rest of the book needs none
            return Request(kind, job, subject, _impossible(str(error)), title, parameters)
    data = [dataset.test_set_digest(), weights.digest]

    def in_batches(batch: int) -> Request:
        sizes = dict.fromkeys([batch, images % batch or batch])
        cases = [case for size in sizes for case in _stages(weights, size, is_whole)]
        return Request(
            kind,
            job,
            subject,
            lambda memory: cases,
            title,
            {"images": images, "batch": batch, "data": data, **parameters},
            {"weights": weights_file and str(weights_file.absolute()), "seconds": seconds},
            own_worker=True,
        )

    on_cpu = in_batches(min(images, CPU_BATCH))
    request = in_batches(images) if subject.on_gpu else on_cpu
    return _with_emulation(request, replace(on_cpu, emulated=True)) if kind == "run" else request


def _stages(weights: Weights, images: int, is_whole: bool) -> list[Case]:
    if is_whole:
        return [Case("network", Inference.of(weights.network, images, len(weights.dense1_bias)))]
    return [Case(*layer) for layer in layers_of(weights.network, images).items()]


def _impossible(reason: str) -> Callable[[int], list[Case]]:
    def cases(memory: int) -> list[Case]:
        raise UnavailableError(reason)

    return cases


def small_cases(subject: Subject) -> list[Case]:
    return _numbered(subject.lab.checks + subject.lab.gpu_checks)


def _numbered(problems: tuple[Problem, ...]) -> list[Case]:
    return [Case(f"case {n}", problem) for n, problem in enumerate(problems, start=1)]


def _large_cases(subject: Subject, images: int | None, memory: int) -> list[Case]:
    if images is None:
        full = FULL_BATCH if memory > SMALL_GPU else LARGE_BATCH
        images = full if subject.on_gpu else CPU_BATCH
    problems = subject.lab.timed(int(images), memory)
    if not problems:
        raise UsageError(
            f"Lab {subject.lab.name} has nothing for benchmark or sweep to time. Its chapter shows "
            "what measures it."
        )
    return [Case(label, problem, timed=True) for label, problem in problems.items()]


def _images_detail(subject: Subject, images: int | None) -> str:
    if images is None:
        return ""
    if not subject.lab.takes_images:
        raise UsageError(f"Lab {subject.lab.name} has no images; its sizes are fixed.")
    if not isinstance(images, numbers.Real) or not float(images).is_integer() or images < 1:
        raise UsageError(f"images is {images!r}; it must be a whole number, at least 1.")
    return units.count(int(images), "image")


def _refuse_frameworks(subject: Subject) -> None:
    if subject.solution.peer not in (None, *LAYER_PEERS) and not subject.lab_peer:
        raise UsageError(
            f"{subject.solution.peer} is the whole network: use run, or profile the whole "
            'program. For its convolutions alone, use "cudnn" or "torch-conv".'
        )
