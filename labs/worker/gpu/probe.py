"""Finding the GPU and reading its properties."""

import contextlib
import ctypes
import sys

from gpulab.errors import UnavailableError
from gpulab.machine.gpu import Device

# Bytes a second and lane, by PCIe generation, less the line code's overhead.
LANE_BANDWIDTH = {1: 0.25e9, 2: 0.5e9, 3: 0.985e9, 4: 1.969e9, 5: 3.938e9, 6: 7.563e9}


def find_device(index: int = 0) -> Device:
    """Raises UnavailableError with the cause and the fix."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        why = "macOS has no CUDA" if sys.platform == "darwin" else "no NVIDIA driver is installed"
        raise UnavailableError(f"There is no GPU here: {why}.") from None
    try:
        from gpulab.worker.gpu.runtime import ERRORS, runtime
    except ImportError:
        raise UnavailableError(
            "There is an NVIDIA driver, but no CuPy that loads. Run `make install`."
        ) from None
    try:
        properties = runtime.getDeviceProperties(index)
    except ERRORS as error:
        old = "InsufficientDriver" in str(error)
        fix = "Run `make install CUDA=12`." if old else "On a cluster, ask for a node that has one."
        raise UnavailableError(f"No GPU can be used ({error}). {fix}") from None
    memory_clock = runtime.deviceGetAttribute(runtime.cudaDevAttrMemoryClockRate, index) * 1e3
    return Device(
        name=properties["name"].decode(),
        arch=10 * properties["major"] + properties["minor"],
        multiprocessors=properties["multiProcessorCount"],
        memory=properties["totalGlobalMem"],
        l2_cache=properties["l2CacheSize"],
        shared_per_block=properties["sharedMemPerBlockOptin"],
        shared_per_multiprocessor=properties["sharedMemPerMultiprocessor"],
        reserved_shared_per_block=properties["reservedSharedMemPerBlock"],
        threads_per_multiprocessor=properties["maxThreadsPerMultiProcessor"],
        blocks_per_multiprocessor=properties["maxBlocksPerMultiProcessor"],
        registers_per_multiprocessor=properties["regsPerMultiprocessor"],
        # Memory transfers on both edges of its clock.
        peak_bandwidth=2 * memory_clock * properties["memoryBusWidth"] / 8 or None,
        link_bandwidth=_link_bandwidth(runtime.deviceGetPCIBusId(index)),
    )


def _link_bandwidth(bus: str) -> float | None:
    with contextlib.suppress(Exception):  # NVML is often missing or partial in containers
        import pynvml

        pynvml.nvmlInit()
        handle = pynvml.nvmlDeviceGetHandleByPciBusId(bus)
        lanes = int(pynvml.nvmlDeviceGetMaxPcieLinkWidth(handle))
        return LANE_BANDWIDTH[pynvml.nvmlDeviceGetMaxPcieLinkGeneration(handle)] * lanes or None
    return None
