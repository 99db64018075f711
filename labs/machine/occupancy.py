"""How many blocks of a kernel fit on one multiprocessor, and what stops more from fitting."""

import math
from typing import NamedTuple

from gpulab.machine.gpu import WARP, Device

SCHEDULERS = 4  # each has its own quarter of the register file
REGISTER_STEP = 8


class Occupancy(NamedTuple):
    blocks: int
    share: float  # of the warps that a multiprocessor can hold
    limit: str


def warps_that_fit(device: Device, registers: int) -> int:
    per_warp = _round_up(max(registers, 1), REGISTER_STEP) * WARP
    return device.registers_per_multiprocessor // SCHEDULERS // per_warp * SCHEDULERS


def occupancy(device: Device, threads: int, registers: int, shared: int) -> Occupancy:
    warps = math.ceil(threads / WARP)
    most_warps = device.threads_per_multiprocessor // WARP
    shared_step = 128 if device.arch >= 80 else 256
    granted = _round_up(shared + device.reserved_shared_per_block, shared_step)
    limits = {
        "threads": most_warps // warps,
        "blocks": device.blocks_per_multiprocessor,
        "registers": warps_that_fit(device, registers) // warps,
        "shared memory": device.shared_per_multiprocessor // max(granted, 1),
    }
    limit = min(limits, key=limits.__getitem__)
    blocks = limits[limit]
    if limit == "registers" and limits["shared memory"] == blocks:  # cutting one gains nothing
        limit = "registers and shared memory"
    return Occupancy(blocks, blocks * warps / most_warps, limit)


def _round_up(value: int, step: int) -> int:
    return math.ceil(value / step) * step
