import os
import sys
from dataclasses import replace

import pytest

from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.machine.occupancy import occupancy

VERSION_2 = {
    "membership": "0::/job/step",
    "job/cpu.max": "350000 100000",
    "job/step/cpu.max": "max 100000",
    "job/memory.max": "5000",
    "job/memory.stat": "anon 1000\nfile 3000",
    "job/step/memory.max": "max",
}
VERSION_1 = {
    "membership": "4:memory:/job\n3:cpu,cpuacct:/job",
    "cpu,cpuacct/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/job/cpu.cfs_quota_us": "350000",
    "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
    "memory/job/memory.limit_in_bytes": "5000",
    "memory/job/memory.stat": "total_cache 3000\ntotal_rss 1000",
}


@pytest.mark.skipif(sys.platform != "linux", reason="affinity and cgroups are Linux's")
@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_cgroups_and_affinity_limit_us(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cpu, "CGROUPS", tmp_path)
    monkeypatch.setattr(cpu, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    assert (cpu.cores(), cpu.free_memory()) == (3, 4000)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5, 9})
    assert cpu.cores() == 2


@pytest.mark.parametrize(
    ("threads", "registers", "shared", "expected"),
    [
        (256, 32, 0, (8, 1.0, "threads")),
        (256, 33, 0, (6, 0.75, "registers")),
        (192, 168, 0, (2, 0.1875, "registers")),
        (128, 168, 20_000, (3, 0.1875, "registers and shared memory")),
        (32, 16, 0, (16, 0.25, "blocks")),
        (128, 16, 20_000, (3, 0.1875, "shared memory")),
    ],
)
def test_occupancy(threads, registers, shared, expected):
    device = replace(GENERIC, threads_per_multiprocessor=2048)
    assert occupancy(device, threads, registers, shared) == expected
