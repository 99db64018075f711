"""Jobs on threads, and on a real Dask scheduler with worker processes."""

import _thread
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

import psutil
import pytest

from gpulab.errors import UnavailableError, UsageError
from gpulab.measure import dask_cluster
from gpulab.measure.cluster import completed
from gpulab.worker.client import Worker


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def square(n):
    if n == 3:
        raise ValueError("three")
    if n == 4:
        raise UnavailableError("No room.")
    return n * n


def check_squares(scheduler, threads, most_in_flight):
    taken, results = [], {}
    for job, result in completed(
        square, (taken.append(n) or n for n in range(20)), scheduler, threads
    ):
        assert job not in results and len(taken) - len(results) <= most_in_flight
        results[job] = result
    assert "ValueError: three" in str(results.pop(3)) and str(results.pop(4)) == "No room."
    assert results == {n: n * n for n in range(20) if n not in (3, 4)}


@pytest.mark.parametrize("threads", [1, 3])
def test_here_jobs_are_taken_lazily_and_fail_alone_without_dask(threads, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    check_squares(None, threads, threads)
    with pytest.raises(UnavailableError, match="pip install distributed"):
        next(completed(square, [1], "tcp://127.0.0.1:0"))


def test_ctrl_c_leaves_no_process_and_no_result():
    children, carried_on = [], []

    def endless(kind):
        if kind == "worker":
            with Worker() as worker:
                while True:
                    worker.ask({"job": "examine", "what": "C"}, lambda _: None)
                    children[1:] = [worker._process.pid]
        else:
            process = subprocess.Popen(["sleep", "1000"])
            children.insert(0, process.pid)
            try:
                process.wait()
                carried_on.append(kind)
            finally:
                process.wait()

    def kinds():
        yield "program"
        wait_until(lambda: children)
        yield "worker"
        wait_until(lambda: len(children) == 2)
        _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        list(completed(endless, kinds(), None, threads=3))
    wait_until(lambda: not any(map(psutil.pid_exists, children)))
    assert not carried_on


def test_on_a_cluster_jobs_are_taken_lazily_fail_alone_and_are_forgotten(cluster):
    from distributed import Client

    check_squares(cluster.address, 1, 2 * dask_cluster.AHEAD)
    results = completed(abs, [threading.Lock(), *range(30)], cluster.address)
    assert "cannot pickle" in str(next(results)[1])
    with Client(cluster.address, set_as_default=False) as client:
        for _ in range(29):
            next(results)
        wait_until(lambda: len(client.who_has()) <= 1)
    results.close()


def test_a_killed_worker_loses_and_doubles_nothing(cluster, tmp_path):
    victim, survivor = (worker.pid for worker in cluster.workers)

    def held_by_the_victim(n):
        if os.getpid() == victim:
            (tmp_path / "held").write_text(str(n))
            threading.Event().wait()
        wait_until((tmp_path / "held").exists)
        return n, os.getpid()

    results = []
    for job, result in completed(held_by_the_victim, range(12), cluster.address):
        results.append((job, result))
        if len(results) == 1:
            cluster.kill_one_worker()
    assert sorted(results) == [(n, (n, survivor)) for n in range(12)]


def test_a_job_that_kills_workers_is_told_from_those_beside_it(empty_cluster, tmp_path):
    empty_cluster.start_scheduler(allowed_failures=0)
    empty_cluster.start_worker(threads=2)
    first = empty_cluster.workers[0].pid

    def deadly(n):
        if n == 4 and os.getpid() == first:
            (tmp_path / "beside it").touch()
            threading.Event().wait()
        if n == 5:
            wait_until((tmp_path / "beside it").exists)
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    def replace_the_dead():
        for _ in range(2):
            empty_cluster.workers[-1].join()
            empty_cluster.start_worker(threads=2)

    threading.Thread(target=replace_the_dead, daemon=True).start()
    results = list(completed(deadly, range(14), empty_cluster.address))
    assert Counter(job for job, _ in results) == Counter(range(14))
    assert [job for job, result in results if result != job] == [5]
    assert "Every worker that ran this job died" in str(dict(results)[5])


def test_it_waits_for_workers_grows_with_them_and_notices_a_lost_scheduler(
    empty_cluster, monkeypatch, capsys
):
    empty_cluster.start_scheduler()
    note_wait, taken = dask_cluster.Cluster._note_wait, []

    def join_when_awaited(self, waiting):
        note_wait(self, waiting)
        if not empty_cluster.workers:
            empty_cluster.start_worker(threads=4)

    monkeypatch.setattr(dask_cluster.Cluster, "_note_wait", join_when_awaited)
    jobs = (taken.append(n) or n for n in range(10**9))
    with pytest.raises(UnavailableError, match="has stopped answering"):
        for done, _ in enumerate(completed(abs, jobs, empty_cluster.address)):
            if len(taken) - done == 4 * dask_cluster.AHEAD:
                empty_cluster.scheduler.kill()
    assert capsys.readouterr().err.count("Waiting for a worker to join") == 1


@pytest.mark.parametrize(
    ("set_up", "words"),
    [
        ("import sys; sys.modules['gpulab.measure'] = None", "cannot import this version"),
        (
            "from gpulab.measure import parcels; parcels.SOURCES = ('.py',)",
            "has a different gpulab",
        ),
    ],
)
def test_a_worker_without_this_gpulab_is_named(empty_cluster, set_up, words):
    empty_cluster.start_scheduler()
    empty_cluster.start_worker(set_up=set_up)
    with pytest.raises(UnavailableError, match=f"worker on {socket.gethostname()} .* {words}"):
        next(completed(abs, [1], empty_cluster.address))


def test_a_scheduler_that_is_not_there(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setenv("GPULAB_PATIENCE", "0.02")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="Cannot reach a Dask scheduler"):
            next(completed(abs, [1], f"127.0.0.1:{ours.getsockname()[1]}"))
    for address in ("", "scheduler.json"):
        with pytest.raises(UsageError, match="tcp://HOST:PORT"):
            next(completed(abs, [1], address))
