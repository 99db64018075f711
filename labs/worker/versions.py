"""The versions of whatever this worker has used."""

import platform
import sys


def software() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in ("numpy", "cupy", "torch"):
        if name in sys.modules:
            versions[name] = str(sys.modules[name].__version__)
    if "gpulab.worker.gpu.runtime" in sys.modules:
        from gpulab.toolchain import nvrtc
        from gpulab.worker.gpu.runtime import runtime

        driver = runtime.driverGetVersion()
        versions["driver"] = f"CUDA {driver // 1000}.{driver % 1000 // 10}"
        versions["nvrtc"] = "{}.{}".format(*nvrtc.version())
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        versions["cudnn"] = str(sys.modules["torch"].backends.cudnn.version())
    if (cc := sys.modules.get("gpulab.toolchain.cc")) and cc.version.cache_info().currsize:
        versions["cc"] = cc.version()
    return versions
