"""What bounds a kernel, in words: from its hardware counters, and from the trace's launches."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from gpulab import units
from gpulab.display.stalls import remedy, state_in_words
from gpulab.plan.model import Source
from gpulab.toolchain.diagnostics import shown_line

BUSY = 0.6  # of peak. A kernel with no unit above this is waiting, not working.
CLOSE = 0.1  # a second unit this near the first will be the limit next
MANY_LAUNCHES, SHORT_KERNEL = 20, 20e-6  # seconds; starting one costs a few microseconds
LOW_OCCUPANCY, MOSTLY = 0.5, 0.6
WASTEFUL, NOTABLE = 1.5, 0.1  # times a line's ideal cost; its waste as a share of all cost

MEMORIES = {
    "l1": "L1 or shared memory",
    "constant": "the constant cache",
    "l2": "L2",
    "dram": "DRAM",
}
PIPES = {
    "issue": "issuing instructions",
    "multiply-add": "the multiply-add units",
    "integer": "the integer units",
    "double": "the double-precision units",
    "tensor": "the tensor cores",
    "special": "division, conversion and special functions",
    "address": "indexed constants, barriers and branches",
}
REUSE = {
    "l1": (
        "Load less for each multiply-add: give a thread several outputs, so that a value in a "
        "register is used more than once. Shared memory goes through the same unit as L1."
    ),
    "constant": "Constant memory serves one address at a time: have a warp's lanes read the same.",
    "l2": (
        "Move less through L2: do not write out what is only read back, and keep what a block "
        "reuses in shared memory or registers, with larger tiles."
    ),
    "dram": (
        "Only moving fewer bytes helps: fuse kernels that hand data on through memory, and read "
        "each input once."
    ),
}
PIPE_ADVICE = {
    "double": "Look for a double where a float was meant: 0.5 for 0.5f, or sqrt for sqrtf.",
    "special": "Move divisions and remainders out of the loops, or make the divisors constants.",
    "address": "Unroll the loops that index constant memory, by making their bounds constants.",
    "tensor": "Little is left but to multiply less: fill the tiles, or make fewer products.",
}

Kernel = dict[str, Any]  # a row of a counters measurement


class Pace(NamedTuple):
    """One case of a trace. Times are in seconds."""

    launches: int
    busy: float
    span: float

    @classmethod
    def of(cls, timeline: dict[str, Any]) -> "Pace":
        launches = sum(bar[4] for bar in timeline["bars"] if bar[0] == "kernel")
        return cls(launches, timeline["busy"], timeline["span"])


@dataclass(frozen=True)
class Verdict:
    bound: str  # "compute", "latency", "launches", or a value of MEMORIES
    evidence: str
    advice: tuple[str, ...]


def shares(kernel: Kernel) -> dict[str, float]:
    """Of peak. Loads and stores count as L1, and not as compute."""
    return {"compute": max(kernel["pipes"].values()), **kernel["memories"]}


def launch_verdict(pace: Pace, kernels: list[Kernel]) -> Verdict | None:
    """None unless launches bound the whole case. It needs no counters, but heeds any it has."""
    if pace.launches < MANY_LAUNCHES:
        return None
    mean, idle = pace.busy / pace.launches, 1 - pace.busy / pace.span
    busiest = max((share for kernel in kernels for share in shares(kernel).values()), default=0)
    if idle <= 1 - BUSY and (mean >= SHORT_KERNEL or busiest >= BUSY):
        return None
    evidence = (
        f"The {pace.launches:,} launches last {units.duration(mean)} each, and the GPU is idle for "
        f"{idle:.0%} of the time."
    )
    if kernels:
        evidence += f" While they run, no unit passes {busiest:.0%} of peak"
        waves = max(kernel["waves"] for kernel in kernels)
        evidence += f", and no grid fills more than {waves:.0%} of the GPU" * (waves < 1) + "."
    advice = "Give each launch more work: put the batch in the grid, in place of a loop on the CPU."
    return Verdict("launches", evidence, (advice,))


def verdict(kernel: Kernel, source: Source) -> Verdict:
    (unit, share), (second, next_share), *_ = sorted(shares(kernel).items(), key=lambda s: -s[1])
    if (unit, second) == ("l2", "dram") and next_share >= max(BUSY, share - CLOSE):
        # All that goes to DRAM passes through L2, so it is the same traffic, and DRAM's to answer.
        unit, share, second, next_share = second, next_share, unit, share
    hints = _Hints(kernel, source)
    if share < BUSY:
        compute, memory = shares(kernel)["compute"], max(kernel["memories"].values())
        evidence = (
            f"Compute ({PIPES[_busiest_pipe(kernel)]}) is at {compute:.0%} of peak and the busiest "
            f"memory at {memory:.0%}, with {kernel['occupancy']:.0%} occupancy."
        )
        advice = hints.too_few_warps() + hints.spills() + hints.sectors() + hints.conflicts()
        return Verdict("latency", evidence + hints.hottest(), tuple(advice + hints.waiting()))
    evidence = f"{_unit(unit, kernel)} is at {share:.0%} of peak"
    close = next_share >= BUSY and share - next_share <= CLOSE
    other = second if close or unit == "compute" else "compute"
    evidence += f", and {_unit(other, kernel)} {'close behind ' * (close and next_share <= share)}"
    evidence += f"at {shares(kernel)[other]:.0%}"
    evidence += ", carrying the same traffic" * (next_share > share) + f".{hints.hottest()}"
    if unit == "compute":
        # Waste in L1 costs no instructions, but it is the next limit.
        advice = hints.instructions() + hints.conflicts() * (close and second == "l1")
    else:
        advice = hints.sectors() + (hints.conflicts() if unit == "l1" else []) + [REUSE[unit]]
    evidence = evidence[0].upper() + evidence[1:]
    return Verdict(MEMORIES.get(unit, unit), evidence, tuple(hints.spills() + advice))


def _busiest_pipe(kernel: Kernel) -> str:
    return str(max(kernel["pipes"], key=kernel["pipes"].get))


def _unit(unit: str, kernel: Kernel) -> str:
    return MEMORIES.get(unit) or f"compute ({PIPES[_busiest_pipe(kernel)]})"


@dataclass
class _Hints:
    """Each method gives what there is to say about one thing, which may be nothing."""

    kernel: Kernel
    source: Source

    def hottest(self) -> str:
        row = max(self.kernel["lines"], key=lambda row: row["samples"], default=None)
        if not row or not row["samples"]:
            return ""
        share, line = row["samples"] / self.kernel["samples"], shown_line(self.source, row["line"])
        return f" Warps spend {share:.0%} of their time at line {line}."

    def _wasteful(self, cost: str, least: str) -> list[tuple[int, float]]:
        lines = [row for row in self.kernel["lines"] if row[least]]
        whole = sum(row[cost] for row in lines)
        return [
            (shown_line(self.source, row["line"]), row[cost] / row[least])
            for row in sorted(lines, key=lambda row: row[cost] - row[least])
            if row[cost] >= WASTEFUL * row[least] and row[cost] - row[least] >= NOTABLE * whole
        ][-1:]

    def sectors(self) -> list[str]:
        return [
            f"Line {line} takes {ratio:.1f} times the ideal number of sectors: have neighbouring "
            "lanes use neighbouring addresses."
            for line, ratio in self._wasteful("sectors", "least_sectors")
        ]

    def conflicts(self) -> list[str]:
        return [
            f"Bank conflicts make line {line} take {ratio:.1f} times the ideal number of passes: "
            "pad the shared array's rows, or have a warp go along one row."
            for line, ratio in self._wasteful("passes", "least_passes")
        ]

    def spills(self) -> list[str]:
        if spilled := self.kernel["spills"]:
            return [f"Each thread spills {spilled:,} bytes of registers: give it fewer outputs."]
        if local := self.kernel["local"]:
            return [
                f"Each thread keeps {local:,} bytes in local memory. An array stays in registers "
                "only if all its indices are known when compiling."
            ]
        return []

    def too_few_warps(self) -> list[str]:
        kernel = self.kernel
        if kernel["waves"] < 1 and kernel["occupancy"] < LOW_OCCUPANCY:
            return [
                f"The grid of {units.count(kernel['blocks'], 'block')} fills "
                f"{kernel['waves']:.0%} of the GPU: divide the work among more threads."
            ]
        if kernel["possible_occupancy"] <= LOW_OCCUPANCY:
            return [
                f"Occupancy is held to {kernel['possible_occupancy']:.0%} by {kernel['limit']}: "
                "with more warps, some could work while others wait."
            ]
        return []

    def waiting(self) -> list[str]:
        stalls = {k: v for k, v in self.kernel["stalls"].items() if k != "selected"}
        state = max(stalls, key=lambda name: stalls[name], default="")
        cause = f"Warps are most often {state_in_words(state)}. " * bool(state)
        return [cause + remedy(state)]

    def instructions(self) -> list[str]:
        if advice := PIPE_ADVICE.get(_busiest_pipe(self.kernel)):
            return [advice]
        useful = self.kernel["arithmetic"] / max(self.kernel["instructions"], 1)
        if useful >= MOSTLY:
            return [
                f"{useful:.0%} of its instructions are floating-point arithmetic, so little is "
                "left but to do less of it, or to use half precision or tensor cores."
            ]
        return [
            f"Only {useful:.0%} of its instructions are floating-point arithmetic; the rest work "
            "out indices, loop and load. Make sizes constants so that loops unroll, and give a "
            "thread several outputs that share their indices and loads."
        ]
