"""Sweeps on a real Dask cluster. Its CPUs and emulators are real too; its GPUs are mocks."""

import json
import os
import socket

import pytest

import gpulab
from gpulab.measure import engine

pytestmark = pytest.mark.usefixtures("no_gpu")

# Stands in for the process that uses a GPU. A point "takes" as many seconds as its macro TIME
# says, and fails unless its GPU is locked and is the one that the launcher was traced for.
MOCK_GPU = """
import dataclasses, fcntl, json, re
from gpulab.machine.gpu import GENERIC
from gpulab.measure import gpu_lock
from gpulab.plan.model import Plan
from gpulab.worker.client import Reply, Worker

device = dataclasses.asdict(dataclasses.replace(GENERIC, name={name!r}, multiprocessors={count}))
gpu_lock._gpus = lambda: []

def ask(self, message):
    if message["job"] == "device":
        return Reply(device)
    with gpu_lock._opened("gpus") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            raise AssertionError("the GPU is not locked")
        except BlockingIOError:
            pass
    json.dumps(message)
    macros = dict(Plan.loads(message["cases"][-1]["plan"]).sources[0].defines)
    assert message["device"] == device and int(macros["SMS"]) == {count}
    row = dict(label="layer 1", description="", problem={{}}, bytes=1, flops=1, steps=1, error=0)
    return Reply(dict(cases=[dict(row, setting="", seconds=[float(macros["TIME"])])]))

Worker.ask = ask
"""


def test_gpu_points_keep_to_one_model_and_resume(
    empty_cluster, cuda_convolution, store_folder, monkeypatch
):
    empty_cluster.start_scheduler()
    for name, count in (("Rare GPU", 11), ("Usual GPU", 77), ("Usual GPU", 77)):
        empty_cluster.start_worker(2, MOCK_GPU.format(name=name, count=count))
    convolve, here, saved, record = cuda_convolution(), os.getpid(), [], engine.recorded

    def forward(y, x, k, time):
        assert os.getpid() == here
        convolve(y, x, k, TIME=time, SMS=gpulab.device().multiprocessors)

    def interrupted_once(traced, *rest):
        saved.append(traced.request.subject.options["time"])
        if len(saved) == 3:
            raise KeyboardInterrupt
        if len(saved) == 4:
            empty_cluster.workers.pop().kill()
        return record(traced, *rest)

    def sweep():
        return gpulab.sweep(forward, time=range(12, 0, -1), scheduler=empty_cluster.address)

    monkeypatch.setattr(engine, "recorded", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        sweep()
    result = sweep()
    assert sorted(saved[:2] + saved[3:]) == list(range(1, 13))
    assert result.to_frame()["total"].tolist() == list(range(12, 0, -1))
    assert result.best == {"time": 1}
    for words in ("on the cluster: Usual GPU", "stored measurement", "(Rare GPU) were left out"):
        assert words in repr(result)
    records = [json.loads(path.read_text()) for path in store_folder.rglob("*.json")]
    labels = [(r["device"]["name"], r["result"]["host"]) for r in records]
    assert labels == [("Usual GPU", socket.gethostname())] * 12
    assert gpulab.sweep(forward, time=[2, 3]).best == {"time": 2}  # the cluster is not needed now


def test_with_no_gpu_the_cluster_emulates(empty_cluster, cuda_convolution):
    empty_cluster.start_scheduler()
    empty_cluster.start_worker(2, "import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''")
    forward = cuda_convolution(("float sum = 0.0f", "float sum = START"))
    result = gpulab.sweep(forward, START=[0, 1], scheduler=empty_cluster.address)
    assert result.to_frame()["passed"].tolist() == [True, False] and result.best == {}
    for words in ("wrong-output", "No worker has a GPU", "Run on the cluster's CPUs"):
        assert words in repr(result)


NOTE_OVERLAPS = """
import pathlib
from gpulab.worker.client import Worker

def ask(self, message, really=Worker.ask):
    if message["job"] == "device":
        return really(self, message)
    timing = pathlib.Path("timing")
    timing.touch(exist_ok=False)
    try:
        return really(self, message)
    finally:
        timing.unlink()

Worker.ask = ask
"""


def test_cpu_points_are_timed_one_at_a_time_on_a_machine(empty_cluster, c_convolution):
    empty_cluster.start_scheduler()
    for _ in range(2):
        empty_cluster.start_worker(2, NOTE_OVERLAPS)
    convolve = c_convolution()

    def forward(y, x, k, A):
        convolve(y, x, k, A=1 // A)

    result = gpulab.sweep(forward, images=1, A=[0, 1, 2], scheduler=empty_cluster.address)
    assert result.to_frame()["passed"].tolist() == [False, True, True], result
    assert "Measured on the cluster" in repr(result) and "ZeroDivisionError" in repr(result)
