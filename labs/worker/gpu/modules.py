"""Loading cubins and preparing launches, so that a launch costs one call into the driver."""

import struct
from array import array
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from gpulab.machine.gpu import DEFAULT_SHARED
from gpulab.plan.model import Launch, Size
from gpulab.toolchain.compiled import Compiled
from gpulab.worker.backend import Action
from gpulab.worker.gpu.runtime import driver, runtime

ADDRESS = struct.Struct("Q")


class LoadedModule:
    def __init__(self, compiled: Compiled) -> None:
        runtime.free(0)  # makes the context, which the driver's calls expect to find
        self.compiled = compiled
        self._handle = driver.moduleLoadData(compiled.binary)
        self.kernels = {
            name: driver.moduleGetFunction(self._handle, function.symbol)
            for name, function in compiled.functions.items()
        }

    def constant(self, name: str) -> int:
        return int(driver.moduleGetGlobal(self._handle, self.compiled.constants[name].symbol))

    def allow_shared_memory(self, launch: Launch) -> None:
        if launch.shared_mem + self.compiled.functions[launch.name].shared > DEFAULT_SHARED:
            attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.funcSetAttribute(self.kernels[launch.name], attribute, launch.shared_mem)


class Launches:
    """Holds launches' arguments in the form that the driver reads: a table of their addresses."""

    def __init__(self) -> None:
        self._kept: list[object] = []

    def prepare(
        self,
        kernel: int,
        grid: Size,
        block: Size,
        values: Sequence[bytes | int],
        shared_mem: int = 0,
        stream: int = 0,
        cooperative: bool = False,
    ) -> Action:
        """Each value is its bytes, or the address at which they will be at every launch."""
        given = [value if isinstance(value, bytes) else b"" for value in values]
        packed = array("B", b"".join(given))
        places = accumulate(map(len, given), initial=packed.buffer_info()[0])
        table = array(
            "Q",
            [v if isinstance(v, int) else at for v, at in zip((*values, b""), places, strict=True)],
        )
        self._kept += packed, table
        common = (kernel, *grid, *block, shared_mem, stream, table.buffer_info()[0])
        if cooperative:
            return partial(driver.launchCooperativeKernel, *common)
        return partial(driver.launchKernel, *common, 0)
