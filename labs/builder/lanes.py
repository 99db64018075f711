"""Which chapters may be executed side by side, and on which cores."""

import contextlib
import os
import sys
from collections.abc import Sequence

from gpulab import settings
from gpulab.builder.contents import Page
from gpulab.catalog.labs import GIB, LABS
from gpulab.cells.notebook_files import read_notebook
from gpulab.cells.syntax import lab_of
from gpulab.errors import BadFileError
from gpulab.machine import cpu
from gpulab.machine.gpu import Device

CORES_EACH, MEMORY_EACH, GPU_MEMORY_EACH = 3, 3 * GIB, 6 * GIB


def batches(chapters: Sequence[Page], lanes: int) -> list[list[Page]]:
    """Chapters of GPU labs are one batch. Any other may time the CPU, so it has the machine."""
    together = [page for page in chapters if lanes > 1 and _has_only_gpu_labs(page)]
    return [
        together if page in together else [page] for page in chapters if page not in together[1:]
    ]


def count(gpu: Device | None) -> int:
    """How many chapters this machine can execute at once."""
    if sys.platform != "linux":  # only there can a process be kept to some cores
        return 1
    if chosen := settings.chapters_at_once():
        return min(chosen, cpu.cores())
    in_memory = cpu.free_memory() // MEMORY_EACH
    if not gpu:  # these chapters then time nothing, so no timer needs a spare core
        return max(1, min(cpu.cores(), in_memory))
    # A quota pauses all of a container's cores when it is spent, in the middle of a timing too.
    if cpu.cores() < len(os.sched_getaffinity(0)) or not _takes_many_processes():
        return 1
    return max(1, min(cpu.cores() // CORES_EACH, in_memory, gpu.memory // GPU_MEMORY_EACH))


def cores_of(lanes: int) -> list[set[int] | None]:
    """No core is in two lanes, so one chapter's compiler never interrupts another's timer."""
    if lanes == 1 or sys.platform != "linux":
        return [None]
    cores = sorted(os.sched_getaffinity(0))
    bounds = [len(cores) * lane // lanes for lane in range(lanes + 1)]
    return [set(cores[start:end]) for start, end in zip(bounds, bounds[1:], strict=False)]


def _has_only_gpu_labs(page: Page) -> bool:
    try:
        named = {lab_of(cell.text) for cell in read_notebook(page.source).cells if cell.is_code}
    except BadFileError:
        return False
    return {lab.runs_on for lab in LABS.values() if lab.name in named} == {"gpu"}


def _takes_many_processes() -> bool:
    with contextlib.suppress(Exception):  # NVML is often missing or partial in containers
        import pynvml as nvml

        nvml.nvmlInit()
        handles = map(nvml.nvmlDeviceGetHandleByIndex, range(nvml.nvmlDeviceGetCount()))
        modes = {nvml.nvmlDeviceGetComputeMode(handle) for handle in handles}
        return modes == {nvml.NVML_COMPUTEMODE_DEFAULT}
    return False
