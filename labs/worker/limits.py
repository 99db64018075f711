"""The hardware's limits, so that an impossible launch is refused with the number."""

import math

from gpulab import units
from gpulab.errors import fault
from gpulab.machine import gpu
from gpulab.machine.gpu import Device
from gpulab.machine.occupancy import occupancy, warps_that_fit
from gpulab.plan.model import Launch, Plan
from gpulab.toolchain.compiled import Function


def check_launch(launch: Launch, function: Function, device: Device) -> None:
    problem = _shape_problem(launch) or _resource_problem(launch, function, device)
    if problem:
        raise fault("launch", f"{launch.name} cannot be launched: {problem}")


def _shape_problem(launch: Launch) -> str | None:
    for what, sizes, limits in (
        ("grid", launch.grid, gpu.MAX_GRID),
        ("block", launch.block, gpu.MAX_BLOCK),
    ):
        for axis, size, limit in zip("xyz", sizes, limits, strict=True):
            if size < 1:
                return (
                    f"its {what} is {sizes}, and every size must be at least 1. If that came from "
                    "a // b, round up instead: math.ceil(a / b)."
                )
            if size > limit:
                advice = f" Grid x takes {gpu.MAX_GRID[0]:,}." * (what == "grid" and axis != "x")
                return f"{what} {axis} is {size:,}; the limit is {limit:,}.{advice}"
    threads = math.prod(launch.block)
    if threads > gpu.MAX_THREADS:
        return (
            f"a block of {launch.block} has {threads:,} threads; the limit is {gpu.MAX_THREADS:,}."
        )
    return None


def _resource_problem(launch: Launch, function: Function, device: Device) -> str | None:
    threads, shared = math.prod(launch.block), function.shared + launch.shared_mem
    if launch.shared_mem < 0:
        return f"shared_mem is {launch.shared_mem}; it counts bytes."
    if shared > device.shared_per_block:
        return (
            f"it asks for {shared:,} bytes of shared memory a block; the limit on the "
            f"{device.name} is {device.shared_per_block:,}."
        )
    if function.max_threads and threads > function.max_threads:
        return (
            f"a block of {launch.block} has {threads:,} threads; its __launch_bounds__ set the "
            f"limit at {function.max_threads:,}."
        )
    most = warps_that_fit(device, function.registers) * gpu.WARP
    if threads > most:
        return (
            f"at {function.registers} registers a thread, the limit is {most:,} threads a block, "
            f"not {threads:,}. Use a smaller block, or __launch_bounds__({threads})."
        )
    if launch.cooperative:
        resident = occupancy(device, threads, function.registers, shared).blocks
        if math.prod(launch.grid) > resident * device.multiprocessors:
            return (
                f"a cooperative launch needs all its {math.prod(launch.grid):,} blocks resident at "
                f"once; the limit on the {device.name} is {resident * device.multiprocessors:,}."
            )
    return None


def check_memory(plan: Plan, device: Device | None, budget: int | None) -> None:
    scratch = sum(b.nbytes for b in plan.buffers if b.role == "scratch")
    if budget is not None and scratch > budget:
        allowed = f"this lab's budget is {units.size(budget)}" if budget else "this lab allows none"
        raise fault(
            "launch",
            f"The launcher allocates {units.size(scratch)} of scratch memory; {allowed}."
            + " Allocate one buffer, outside the loop, and reuse it." * bool(budget),
        )
    needed = sum(b.nbytes for b in plan.buffers if b.memory == "device")
    if device and scratch and needed > device.memory:
        raise fault(
            "launch",
            f"Out of memory: with its {units.size(scratch)} of scratch this needs "
            f"{units.size(needed)}; the {device.name} has {units.size(device.memory)}. "
            "Work through the batch in chunks that share one scratch buffer.",
        )
