"""The measurements that NVIDIA's tools take, each as a request."""

from itertools import accumulate

from gpulab.measure import kinds
from gpulab.measure.request import Case, Request
from gpulab.measure.subject import Subject

# Nsight Compute runs each kernel many times. This many images still fill the largest GPU.
COUNTED_IMAGES = 1_000
# racecheck follows every access on the CPU, so the sanitizer gets the cases that are quick.
SANITIZED_WORK, FEWEST_SANITIZED = 4_000_000, 2  # operations and bytes in all; cases


def counters(subject: Subject, images: int | None) -> Request:
    """Nsight Compute on one launch of each kernel in each case, on at most 1,000 images."""
    kinds.require_kernels(subject, "Nsight Compute")
    kinds.profile(subject, images, whole_program=False)  # refuses a bad number of images
    if subject.lab.takes_images:
        images = min(images or COUNTED_IMAGES, COUNTED_IMAGES)
    traced = kinds.profile(subject, images, whole_program=False)
    # A worker of its own, so that the engine frees a GPU that takes one process at a time.
    return Request("counters", "counters", subject, traced.cases, traced.detail, own_worker=True)


def sanitizer(subject: Subject) -> Request:
    """compute-sanitizer's four tools on the smallest of the lab's cases."""
    kinds.require_kernels(subject, "compute-sanitizer")
    every = sorted(kinds.small_cases(subject), key=_work)
    affordable = sum(total <= SANITIZED_WORK for total in accumulate(map(_work, every)))
    cases = every[: max(affordable, FEWEST_SANITIZED)]
    return Request("sanitizer", "sanitizer", subject, lambda memory: cases, own_worker=True)


def _work(case: Case) -> int:
    return case.problem.flops + case.problem.bytes
