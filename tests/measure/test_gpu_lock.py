"""The locks are real; the GPUs are a mock of NVML."""

import fcntl
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from gpulab.errors import UnavailableError
from gpulab.measure import gpu_lock
from gpulab.measure.gpu_lock import shared_cpu, sole_cpu, sole_use

ALIKE = [("GPU-aa11", "H100"), ("GPU-aa22", "H100")]
MIXED = [("GPU-aa11", "T4"), ("GPU-aa22", "H100")]


class WouldWait(Exception):
    pass


@pytest.fixture
def gpus(monkeypatch):
    def install(listed, visible=None, order=""):
        nvml = SimpleNamespace(
            nvmlInit=lambda: None,
            nvmlShutdown=lambda: None,
            nvmlDeviceGetCount=lambda: len(listed),
            nvmlDeviceGetHandleByIndex=listed.__getitem__,
            nvmlDeviceGetUUID=lambda handle: handle[0],
            nvmlDeviceGetName=lambda handle: handle[1],
        )
        monkeypatch.setitem(sys.modules, "pynvml", nvml if listed else None)
        monkeypatch.setenv("CUDA_DEVICE_ORDER", order)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
        if visible is None:
            monkeypatch.delenv("CUDA_VISIBLE_DEVICES")

    return install


@pytest.fixture
def free(monkeypatch):
    """Whether another thread gets the lock without waiting."""

    def refuse(seconds):
        raise WouldWait

    monkeypatch.setattr(gpu_lock, "time", SimpleNamespace(sleep=refuse))

    def try_on_a_thread(lock):
        got = []

        def take():
            try:
                with lock():
                    got.append(True)
            except WouldWait:
                got.append(False)

        thread = threading.Thread(target=take)
        thread.start()
        thread.join()
        return got[0]

    return try_on_a_thread


@pytest.mark.parametrize(
    ("listed", "visible", "order", "uuid"),
    [
        (ALIKE, None, "", "GPU-aa11"),
        (ALIKE, "1,0", "", "GPU-aa22"),
        (MIXED, "GPU-aa2", "", "GPU-aa22"),
        (MIXED, "1", "PCI_BUS_ID", "GPU-aa22"),
        (MIXED, "1", "", None),
        (ALIKE, "GPU-aa", "", None),
        (ALIKE, "MIG-bb", "", None),
        (ALIKE, "2", "", None),
        (ALIKE, "", "", None),
        ([], "0", "", None),
    ],
)
def test_which_gpu_is_meant(gpus, listed, visible, order, uuid):
    gpus(listed, visible, order)
    assert gpu_lock._gpu_uuid() == uuid


def test_one_job_for_each_gpu_and_in_doubt_for_all(gpus, free):
    gpus(ALIKE, "0")
    with sole_use(), sole_use():
        for visible, is_free in (("GPU-aa11", False), ("1", True), ("MIG-bb", False)):
            gpus(ALIKE, visible)
            assert free(sole_use) == is_free
    with sole_use():
        gpus(ALIKE, "1")
        assert not free(sole_use)
    assert free(sole_use)


def test_a_cpu_timing_has_the_machine_to_itself(gpus, free):
    gpus(ALIKE)
    with sole_cpu():
        assert not any(map(free, (sole_cpu, shared_cpu, sole_use)))
    with sole_use():
        assert free(shared_cpu) and not free(sole_cpu)


def test_whoever_waits_for_the_cpu_holds_no_gpu(gpus, monkeypatch):
    """Or a job that shares the CPU and wants the GPU, and a CPU timing, could wait for ever."""
    gpus(ALIKE)
    order, held = [], gpu_lock._held
    monkeypatch.setattr(
        gpu_lock, "_held", lambda name, alone: order.append(name) or held(name, alone)
    )
    with sole_use():
        assert order == ["cpu", "gpus", "GPU-aa11"]


def test_a_killed_holder_lets_go_and_any_user_can_take_over(gpus, free, tmp_path):
    gpus([])
    code = (
        "import os, sys; os.umask(0o077); sys.modules['pynvml'] = None\n"
        "from gpulab.measure.gpu_lock import sole_use\n"
        "with sole_use(): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as holder:
        assert holder.stdout.readline() and not free(sole_use)
        holder.kill()
    assert free(sole_use)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("*.lock")} == {0o444}
    with gpu_lock._opened("gpus") as lock:
        assert fcntl.fcntl(lock, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY


def test_a_folder_that_cannot_hold_the_locks(monkeypatch, tmp_path):
    monkeypatch.setenv("GPULAB_LOCKS", str(tmp_path / "absent"))
    with pytest.raises(UnavailableError, match="Set GPULAB_LOCKS"), sole_cpu():
        pass
