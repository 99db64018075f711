"""One whole run of the network, with what this process used. It needs a worker of its own."""

import re
import resource
import sys
from pathlib import Path
from typing import Any

from gpulab.worker.inference import infer


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    infer(request, result, traced=False)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    result.update(user=usage.ru_utime, system=usage.ru_stime, memory=_peak_memory(usage.ru_maxrss))
    if request["emulating"]:  # its work is done by other processes
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        result["user"] += children.ru_utime
        result["system"] += children.ru_stime


def _peak_memory(max_rss: int) -> int:
    if sys.platform != "linux":
        return max_rss
    # Linux's ru_maxrss starts at the parent's size, which here is the notebook's.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * (int(peak[1]) if peak else max_rss)
