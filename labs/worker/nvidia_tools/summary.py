"""From Nsight Compute's thousands of figures for one launch to the few that are stored."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from gpulab.errors import UnavailableError
from gpulab.worker.nvidia_tools.nsight import Row, number

OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
SECTIONS = ("SpeedOfLight", "LaunchStats", "Occupancy", "SourceCounters")
# The sections give L1 as a share of its active time, which flatters a kernel that is mostly idle.
METRICS = (f"l1tex__throughput{OF_PEAK}", f"sm__issue_active{OF_PEAK}")

# ncu's own "SM throughput" is the largest of these and of the load/store pipe, so it calls a kernel
# busy that only loads. That pipe is counted under L1 here.
PIPES = {
    "issue": "sm__issue_active",
    "multiply-add": r"sm__(pipe|inst_executed_pipe)_(fma|fp16)\w*",
    "integer": r"sm__(pipe|inst_executed_pipe)_(alu|uniform)\w*",
    "double": r"sm__(pipe|inst_executed_pipe)_fp64\w*",
    "tensor": r"sm__pipe_tensor\w*",
    "special": r"sm__inst_executed_pipe_xu\w*",
    "address": r"sm__inst_executed_pipe_adu\w*",
}
MEMORIES = {
    "l1": "l1tex__throughput|sm__inst_executed_pipe_lsu",
    "constant": "idc__request_cycles_active",
    "l2": "lts__throughput",
    "dram": "gpu__dram_throughput",
}
STALL = re.compile(r"stall_(\w+)")
# The compiler also uses HFMA2 on zeros to put a constant in a register.
ARITHMETIC = re.compile(r"\b([FDH](FMA|MA|MUL|ADD)2?|[HD]G?MMA|MUFU)\b(?!.*-RZ, RZ)")


def whole_launch(metrics: Row) -> dict[str, Any]:
    """Shares are from 0 to 1. A unit that this GPU does not report is left out."""

    def shares(units: dict[str, str]) -> dict[str, float]:
        found = {name: _busiest(metrics, pattern) for name, pattern in units.items()}
        return {name: share for name, share in found.items() if share is not None}

    def needed(name: str) -> float:
        if (value := number(metrics.get(name))) is None:
            raise UnavailableError(
                f"Nsight Compute gave no value for {name}. That happens on a GPU that is shared "
                "or split (MIG): ask for a whole one."
            )
        return value

    for name in METRICS:
        needed(name)
    return {
        "seconds": needed("gpu__time_duration.sum") / 1e9,
        "pipes": shares(PIPES),
        "memories": shares(MEMORIES),
        "occupancy": _share(needed("sm__warps_active.avg.pct_of_peak_sustained_active")),
        "waves": needed("launch__waves_per_multiprocessor"),
    }


def by_line(instructions: list[Row], line_at: Callable[[int], int | None]) -> dict[str, Any]:
    """`line_at` gives the reader's line for an offset into the kernel's code."""
    lines: dict[int | None, Counter[str]] = defaultdict(Counter)
    stalls: dict[int | None, Counter[str]] = defaultdict(Counter)
    for row in instructions:
        line = line_at(int(row["Address"], 16) - int(instructions[0]["Address"], 16))
        lines[line].update(_counts(row))
        stalls[line].update({m[1]: _count(row, h) for h in row if (m := STALL.fullmatch(h))})
    whole = sum(lines.values(), Counter())
    return {
        "samples": whole["samples"],
        "instructions": whole["instructions"],
        "arithmetic": whole["arithmetic"],
        "stalls": dict(sum(stalls.values(), Counter()).most_common()),
        "lines": [
            {"line": line, **lines[line], "stall": _commonest(stalls[line])}
            for line in sorted(filter(None, lines))
            if lines[line]["instructions"]
        ],
    }


def _counts(row: Row) -> dict[str, int]:
    executed = _count(row, "Instructions Executed")
    sectors = _count(row, "L2 Theoretical Sectors Global")
    lanes = _count(row, "Thread Instructions Executed")
    # With all its lanes switched off, a warp executes a load and requests nothing. No counter says
    # how often, so where some lanes are off, the requests are only known to be at most this many.
    requests = min(executed, sectors, _count(row, "L1 Tag Requests Global") or executed)
    some_off = _count(row, "Predicated-On Thread Instructions Executed") < lanes
    return {
        "samples": _count(row, "# Samples"),
        "instructions": executed,
        "arithmetic": executed * bool(ARITHMETIC.search(row["Source"])),
        "lanes": lanes,
        "requests": requests,
        "doubtful_requests": requests * some_off,
        "sectors": sectors,
        "least_sectors": _count(row, "L2 Theoretical Sectors Global Ideal"),
        "passes": _count(row, "L1 Wavefronts Shared"),
        "least_passes": _count(row, "L1 Wavefronts Shared Ideal"),
    }


def _count(row: Row, heading: str) -> int:
    return round(number(row.get(heading)) or 0)


def _commonest(stalls: Counter[str]) -> str | None:
    return next((reason for reason, samples in stalls.most_common(1) if samples), None)


def _busiest(metrics: Row, unit: str) -> float | None:
    pattern = re.compile(f"({unit}){re.escape(OF_PEAK)}")
    values = [number(text) for name, text in metrics.items() if pattern.fullmatch(name)]
    return max((_share(value) for value in values if value is not None), default=None)


def _share(percent: float) -> float:
    return round(percent / 100, 4)
