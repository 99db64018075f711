"""A GPU's properties, as plain data that travels with a measurement."""

from dataclasses import dataclass

WARP = 32
MAX_THREADS = 1024
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65_535, 65_535)
DEFAULT_SHARED = 48 * 1024


@dataclass(frozen=True)
class Device:
    """What `gpulab.device()` returns. Sizes are in bytes and bandwidths in bytes a second."""

    name: str
    arch: int  # compute capability: 90 is sm_90
    multiprocessors: int
    memory: int
    l2_cache: int
    shared_per_block: int
    shared_per_multiprocessor: int
    reserved_shared_per_block: int
    threads_per_multiprocessor: int
    blocks_per_multiprocessor: int
    registers_per_multiprocessor: int
    peak_bandwidth: float | None = None
    link_bandwidth: float | None = None  # PCIe, one direction


# Code is held to these limits, those of a T4, where no real GPU is known.
GENERIC = Device(
    name="generic sm_75 GPU",
    arch=75,
    multiprocessors=40,
    memory=15 * 2**30,
    l2_cache=4 * 2**20,
    shared_per_block=64 * 1024,
    shared_per_multiprocessor=64 * 1024,
    reserved_shared_per_block=0,
    threads_per_multiprocessor=1024,
    blocks_per_multiprocessor=16,
    registers_per_multiprocessor=65_536,
)
