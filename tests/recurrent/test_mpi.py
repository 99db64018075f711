"""Whatever becomes of the ranks, the caller hears of it and none is left."""

import multiprocessing
import os
import re
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from gpulab.catalog.recurrent import LSTM, Recurrence
from gpulab.errors import SolutionError, UnavailableError
from gpulab.measure.subject import Subject
from gpulab.toolchain import cc
from gpulab.worker.recurrent import mpiexec, rank
from gpulab.worker.recurrent.sample import Sample

pytest.importorskip("mpi4py")
PROBLEM, LONG = Recurrence(2, 2, 3, 20, LSTM), 300
STEP = "void step(const Layer* l, size_t t, Range batch, Range panels) {"


@pytest.fixture
def faulty(panels, tmp_path, monkeypatch):
    """A library in which only the second rank does this. The ranks' folder is in `tmp_path`."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def make(statement):
        solution = panels((STEP, f"{STEP} if (batch.first) {{ {statement} }}"), flags=["-O0"])
        return cc.compile_c(Subject.of(solution, None, {}).plan(PROBLEM, None).sources[0]).binary

    return make


def processes_in(folder):
    every = psutil.process_iter(["cmdline"])
    return [p for p in every if f"{folder}/gpulab-mpi" in " ".join(p.info["cmdline"] or [])]


def shared_files_of(processes):
    maps = [Path(f"/proc/{process.pid}/maps") for process in processes]
    text = "".join(path.read_text() for path in maps if path.exists())
    return [name for name in re.findall(r"/dev/shm/mpich\w+", text) if Path(name).exists()]


def eventually(condition):
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("statement", "kind"), [("_Exit(3);", "crash"), ("return;", "wrong-output")]
)
def test_a_fault_in_one_rank_is_a_finding(faulty, tmp_path, statement, kind):
    with pytest.raises(SolutionError, match="2 ranks") as error:
        mpiexec.time_ranks(faulty(statement), [Sample(PROBLEM, 0)], 0, 2, LONG)
    assert error.value.findings[0].kind == kind
    eventually(lambda: not processes_in(tmp_path))


def test_ranks_end_when_their_worker_is_killed(faulty, tmp_path):
    arguments = (faulty("for (;;);"), [Sample(PROBLEM, 0)], 0, 2, 10 * LONG)
    worker = multiprocessing.get_context("spawn").Process(target=mpiexec.time_ranks, args=arguments)
    worker.start()
    try:
        eventually(lambda: any(tmp_path.glob(f"gpulab-mpi-*/{rank.STARTED}")))
        assert len(processes_in(tmp_path)) >= 3
        eventually(lambda: not shared_files_of(processes_in(tmp_path)))
    finally:
        worker.kill()
        worker.join()
    eventually(lambda: not processes_in(tmp_path))


def test_an_mpi_that_never_starts_is_given_up_and_not_blamed_on_the_code(tmp_path, monkeypatch):
    stuck = tmp_path / "gpulab-mpiexec"
    stuck.write_text('#!/bin/sh\n[ "$1" = --version ] || { sleep 9999; exit; }\n')
    stuck.chmod(0o755)
    monkeypatch.setattr(mpiexec, "find_mpiexec", lambda: str(stuck))
    with pytest.raises(UnavailableError, match="had not finished after 0.1 s"):
        mpiexec.time_ranks(b"", [], 0, 2, 0.1)
    eventually(lambda: not processes_in(tmp_path))


def test_a_missing_mpiexec_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    monkeypatch.setitem(os.environ, "PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="mpiexec was not found. Run `make install`"):
        mpiexec.find_mpiexec()
