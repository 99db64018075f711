"""The share of this computer that we may use: affinity and cgroup limits count."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


@dataclass(frozen=True)
class Processor:
    name: str
    cores: int
    caches: dict[str, int]  # "L1": bytes, as one core sees them


def processor() -> Processor:
    return Processor(_name(), cores(), _caches())


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _groups("cpu"):
        fields = _read(group / "cpu.max").split() or [
            _read(group / "cpu.cfs_quota_us"),
            _read(group / "cpu.cfs_period_us"),
        ]
        if all(field.isdigit() for field in fields):
            allowed = min(allowed, max(1, int(fields[0]) // int(fields[1])))
    return allowed


def free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    for group in _groups("memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        if limit.isdigit():
            # The group's usage counts file caches too, which the system gives up when asked.
            usage = dict(line.split() for line in _read(group / "memory.stat").splitlines())
            free = min(free, int(limit) - int(usage.get("anon", usage.get("total_rss", 0))))
    return max(free, 0)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group and all above it, under cgroup version 2 or 1."""
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / level for level in (group, *group.parents))


@cache
def _name() -> str:
    for line in _read(Path("/proc/cpuinfo")).splitlines():
        if line.startswith("model name"):
            return " ".join(line.partition(":")[2].split())
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return platform.machine()


def _caches() -> dict[str, int]:
    return {
        f"L{_read(entry / 'level')}": int(_read(entry / "size").removesuffix("K")) * 1024
        for entry in sorted(CACHES.glob("index*"))
        if _read(entry / "type") != "Instruction" and _read(entry / "size").endswith("K")
    }


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
