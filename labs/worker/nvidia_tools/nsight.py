"""Running Nsight Compute, and reading its report."""

import csv
import math
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from gpulab import settings
from gpulab.errors import SolutionError, UnavailableError
from gpulab.machine import cpu
from gpulab.plan.model import Launch, Plan
from gpulab.worker import channel
from gpulab.worker.nvidia_tools.programs import NSIGHT
from gpulab.worker.nvidia_tools.wrapping import Replay, environment

Row = dict[str, str]

LIMIT = 150.0  # seconds; less than the worker's own, so that the message is ours
# A file of settings in the working folder would change what is collected and printed.
COMMON = ("--config-file", "off")
# Locking the clocks needs privileges, and would slow everybody else who uses the GPU.
COLLECTING = ("--clock-control", "none", "--profile-from-start", "off")
REFUSALS = {
    "ERR_NVGPUCTRPERM": (
        "the driver keeps them for administrators (ERR_NVGPUCTRPERM). Ask yours to load the "
        "nvidia module with NVreg_RestrictProfilingToAdminUsers=0; in Docker, add "
        "--cap-add=SYS_ADMIN"
    ),
    "LibraryNotLoaded|not compatible with .*driver|[Dd]river is not compatible": (
        "it cannot load this driver's profiling library, as happens in sandboxes and when it is "
        "newer than the driver. Name a version that fits in GPULAB_NCU, or use another machine"
    ),
    "driver resource was unavailable": (
        "another program holds them. Stop the other profiler, or ask for DCGM to be paused "
        "(`dcgmi profile --pause`)"
    ),
    "lock file|InterprocessLockFailed": (
        "it cannot write its lock file. Set TMPDIR to a folder of your own"
    ),
    "Windows Subsystem for Linux": (
        "this WSL does not pass them on. Update Windows and its driver, and allow counters in "
        "the NVIDIA Control Panel's developer settings"
    ),
    "[Pp]rofiling is not supported|not supported on the underlying platform": (
        "this version does not support this GPU, or its virtual machine. Name another version in "
        "GPULAB_NCU"
    ),
}


def representatives(plan: Plan) -> dict[int, int]:
    """One step for each kernel, in order, with the number of launches that it stands for.

    It is the first launch of the shape that starts the most threads in all.
    """
    kernels: dict[tuple[int, str], dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    threads = {}
    for index, step in enumerate(plan.steps):
        if isinstance(step, Launch):
            kernels[step.source, step.name][step.grid, step.block].append(index)
            threads[index] = math.prod(step.grid + step.block)
    chosen = {}
    for shapes in kernels.values():
        heaviest = max(shapes.values(), key=lambda steps: len(steps) * threads[steps[0]])
        chosen[heaviest[0]] = sum(map(len, shapes.values()))
    return dict(sorted(chosen.items()))


class Report:
    """Profiles the given steps of each of the request's cases, all in one process."""

    def __init__(
        self, request: dict[str, Any], steps: list[list[int]], options: Sequence[str], folder: Path
    ) -> None:
        self._program, self.version = NSIGHT.find()
        self.file = folder / "report.ncu-rep"
        self._launches = sum(map(len, steps))
        channel.preparing("reading the hardware counters with Nsight Compute")
        # ncu reads a % in a file's name as the start of a macro.
        export = ("--export", str(self.file).replace("%", "%%"))
        command = [self._program, *COMMON, *COLLECTING, *options, *export]
        with Replay(command, request | {"profiled": steps}, folder) as replay:
            replay.wait(LIMIT * settings.patience())
        if not (replay.finished and self.file.exists()) or "==ERROR==" in replay.printed:
            _explain(replay)

    def metrics(self) -> list[Row]:
        """For each launch, its metrics by name, in base units."""
        rows = [row for row in self._page("raw") if len(row) > 1]
        launches = [dict(zip(rows[0], row, strict=False)) for row in rows if row[0].isdigit()]
        if len(launches) != self._launches:
            raise _unreadable(f"it has {len(launches)} launches of {self._launches}")
        return launches

    def with_instructions(self) -> list[tuple[Row, list[Row]]]:
        """For each launch, its metrics, and the counters of each of its machine instructions."""
        with ThreadPoolExecutor(cpu.cores()) as pool:
            listings = pool.map(self._listings, range(self._launches))
            return [
                (metrics, functions.get(metrics.get("Kernel Name", ""), [*functions.values()][0]))
                for metrics, functions in zip(self.metrics(), listings, strict=True)
            ]

    def _listings(self, launch: int) -> dict[str, list[Row]]:
        """By function. One launch may list several, and the page does not say where it ends."""
        only = ("--launch-skip", str(launch), "--launch-count", "1")
        functions: dict[str, list[Row]] = {}
        headings: list[str] = []
        listing: list[Row] = []
        for row in self._page("source", "--print-source", "sass", *only):
            if row[0] == "Kernel Name":
                listing = []
                functions.setdefault(row[1], listing)
            elif row[0] == "Address":
                headings = row
            elif row[0].startswith("0x"):
                listing.append(dict(zip(headings, row, strict=False)))
        if not any(functions.values()) or "Instructions Executed" not in headings:
            raise _unreadable("it has no counters for single instructions")
        return functions

    def _page(self, *page: str) -> list[list[str]]:
        options = ["--import", str(self.file), "--csv", "--print-units", "base", "--page", *page]
        done = subprocess.run(
            [self._program, *COMMON, *options],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment(),
        )
        printed = done.stdout.decode(errors="replace")
        if done.returncode:
            raise _unreadable(_first_error(printed) or f"ncu ended with status {done.returncode}")
        return list(csv.reader(line for line in printed.splitlines() if line.startswith('"')))


def number(text: str | None) -> float | None:
    """None for a metric that is missing or was not collected."""
    try:
        value = float((text or "").replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _explain(replay: Replay) -> None:
    printed = replay.printed
    for pattern, cause in REFUSALS.items():
        if re.search(pattern, printed):
            raise UnavailableError(f"Nsight Compute cannot read the counters: {cause}.")
    if replay.overran:
        raise UnavailableError(
            f"Nsight Compute had not finished after {LIMIT * settings.patience():g} s. Try fewer "
            "images, or set GPULAB_PATIENCE=3."
        )
    replay.raise_own_error()
    error = _first_error(printed)
    if replay.findings and not error:
        raise SolutionError(*replay.findings)
    raise UnavailableError(
        f"Nsight Compute failed ({(error or replay.last_words()).rstrip('.')}). Name another "
        "version in GPULAB_NCU, or set that to off."
    )


def _first_error(printed: str) -> str | None:
    found = re.search(r"==ERROR== (.+)", printed)
    return found[1].strip() if found else None


def _unreadable(cause: str) -> UnavailableError:
    return UnavailableError(
        f"Nsight Compute's report cannot be read ({cause.rstrip('.')}). Name another version in "
        "GPULAB_NCU, or set that to off."
    )
