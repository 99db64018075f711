"""Regions of GPU memory, and the kernels in harness.cu that work on them."""

import contextlib
import math
import struct
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from gpulab import units
from gpulab.plan.model import Source
from gpulab.toolchain import nvrtc
from gpulab.worker.gpu.modules import Launches, LoadedModule
from gpulab.worker.gpu.runtime import ERRORS, OUT_OF_MEMORY, runtime
from gpulab.worker.regions import HostRegion, Matches, Region, random_bytes

KERNELS = ("fill", "randomise_float32", "randomise_float64", "find", "checksum", "control")
THREADS, MAX_BLOCKS = 256, 8192


@cache
def _module() -> LoadedModule:
    source = Source("cuda", Path(__file__).with_name("harness.cu").read_text())
    return LoadedModule(
        nvrtc.compile_cuda(source, int(cupy.cuda.Device().compute_capability), KERNELS)
    )


@cache
def results() -> "DeviceRegion":
    return DeviceRegion(runtime.malloc(24), 24)


def launch(name: str, threads: int, *args: int) -> None:
    """Every parameter of the harness's kernels is 64 bits wide."""
    grid = (max(1, min(math.ceil(threads / THREADS), MAX_BLOCKS)), 1, 1)
    launches = Launches()
    values = [struct.pack("Q", arg) for arg in args]
    launches.prepare(_module().kernels[name], grid, (THREADS, 1, 1), values)()


class DeviceRegion(Region):
    def _launch(self, name: str, *args: int) -> None:
        launch(name, self.nbytes // 4, self.address, self.nbytes // 4, *args)

    def _reduce(self, name: str, *args: int) -> list[int]:
        results().fill(0)
        self._launch(name, *args, results().address)
        return [int(value) for value in results().read("uint64")]

    def fill(self, word: int) -> None:
        self._launch("fill", word)

    def randomise(self, dtype: str, seed: int) -> None:
        if dtype == "uint8":
            self.write(random_bytes(self.nbytes, seed))
        else:
            self._launch(f"randomise_{dtype}", seed)

    def write(self, values: NDArray[Any]) -> None:
        assert values.flags.c_contiguous and values.nbytes == self.nbytes
        runtime.memcpy(self.address, values.ctypes.data, self.nbytes, runtime.memcpyHostToDevice)

    def find(self, mask: int, value: int, equal: bool) -> Matches:
        total, inverted_first, last = self._reduce("find", mask, value, equal)
        return Matches(total, 2**64 - 1 - inverted_first if total else 0, last)

    def checksum(self) -> int:
        return self._reduce("checksum")[0]

    def read(self, dtype: str) -> NDArray[Any]:
        values = np.empty(self.nbytes, np.uint8)
        runtime.memcpy(values.ctypes.data, self.address, self.nbytes, runtime.memcpyDeviceToHost)
        return values.view(dtype)

    def array(self, dtype: str) -> Any:
        memory = cupy.cuda.UnownedMemory(self.address, self.nbytes, None, device_id=0)
        shape = (self.nbytes // np.dtype(dtype).itemsize,)
        return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0))


class CudaAllocation:
    """Device or pinned memory, straight from CUDA: a pool would keep it from other users."""

    def __init__(self, nbytes: int, pinned: bool = False) -> None:
        self._free = runtime.freeHost if pinned else runtime.free
        try:
            self.region: Region = (
                HostRegion(runtime.hostAlloc(nbytes, 0), nbytes)
                if pinned
                else DeviceRegion(runtime.malloc(nbytes), nbytes)
            )
        except ERRORS as error:
            if error.status != OUT_OF_MEMORY:
                raise
            free, total = (units.size(amount) for amount in runtime.memGetInfo())
            raise MemoryError("" if pinned else f"The GPU has {free} free of {total}.") from None

    def free(self) -> None:
        with contextlib.suppress(*ERRORS):  # after a fault, which is the error worth reporting
            self._free(self.region.address)
