"""Chapters side by side: which ones, on which cores, and never two on the GPU."""

import json
import os
import signal
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from gpulab import turns
from gpulab.builder import lanes
from gpulab.builder.contents import Book
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds, session
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.worker.client import Worker

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or cpu.cores() < 2, reason="needs Linux and two cores"
)
MEET = """# lab: {me}
import json, os, time
from pathlib import Path
from gpulab import turns
Path("{me}.here").write_text(str(os.getpid()))
for _ in range(1200):
    if Path("{other}.here").exists(): break
    time.sleep(0.05)
with turns.turn():
    span = [time.time(), time.sleep({seconds}) or time.time()]
met, cores = Path("{other}.here").exists(), list(os.sched_getaffinity(0))
Path("{me}.json").write_text(json.dumps([met, cores, span]))
"""


def meeting(seconds):
    pairs = (("naive", "shared"), ("shared", "naive"))
    return {me: [MEET.format(me=me, other=other, seconds=seconds)] for me, other in pairs}


def test_gpu_chapters_share_the_cores_out_and_take_turns(new_course, monkeypatch):
    monkeypatch.setenv("GPULAB_CHAPTERS_AT_ONCE", "2")
    alone = MEET.format(me="numpy", other="numpy", seconds=0)
    course = new_course({**meeting(0.5), "numpy": [alone]})
    status, printed = course.run("build", "--execute-only")
    assert status == 0 and "2 chapters of GPU labs, 2 at a time" in printed
    met, cores, spans = zip(
        *(
            json.loads((course.root / "book" / f"{name}.json").read_text())
            for name in ("naive", "shared", "numpy")
        ),
        strict=True,
    )
    assert all(met) and sorted(cores[0] + cores[1]) == sorted(cores[2])
    first, second = sorted(spans[:2])
    assert first[1] <= second[0] and second[1] <= spans[2][0]
    assert course.executed("naive").exists() and course.executed("shared").exists()


def test_stopping_the_build_takes_every_kernel_along(new_course, monkeypatch):
    monkeypatch.setenv("GPULAB_CHAPTERS_AT_ONCE", "2")
    course = new_course(meeting(120))
    signs = [course.root / "book" / f"{name}.here" for name in ("naive", "shared")]
    with course.start("build", "--execute-only") as build:
        while build.poll() is None and not all(s.exists() and s.read_text() for s in signs):
            time.sleep(0.05)
        kernels = [psutil.Process(int(sign.read_text())) for sign in signs]
        build.send_signal(signal.SIGTERM)
        assert "Traceback" not in build.communicate()[0] and build.returncode
    assert not psutil.wait_procs(kernels, timeout=10)[1]


def test_no_chapter_of_the_book_that_times_the_cpu_has_company():
    chapters = Book.read(Path(__file__).parents[2]).chapters
    (together,) = (batch for batch in lanes.batches(chapters, 5) if len(batch) > 1)
    assert [int(page.source.name[:2]) for page in together] == [2, 3, 4, 5, 7, 8, 9, 10, 11]
    assert lanes.batches(chapters, 1) == [[page] for page in chapters]


@pytest.mark.parametrize(
    ("cores", "allowed", "gpu_gib", "shareable", "expected"),
    [
        (16, 16, 80, True, 5),
        (2, 2, 80, True, 1),
        (16, 16, 15, True, 2),
        (16, 16, 80, False, 1),
        (8, 64, 80, True, 1),
    ],
)
def test_how_many_at_once(monkeypatch, cores, allowed, gpu_gib, shareable, expected):
    monkeypatch.setattr(cpu, "cores", lambda: cores)
    monkeypatch.setattr(cpu, "free_memory", lambda: 2**36)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(allowed)))
    monkeypatch.setattr(lanes, "_takes_many_processes", lambda: shareable)
    assert lanes.count(replace(GENERIC, memory=gpu_gib * 2**30)) == expected


@pytest.mark.parametrize(("cores", "free_gib", "expected"), [(2, 8, 2), (16, 10, 3), (2, 1, 1)])
def test_with_no_gpu_a_core_each_is_enough(monkeypatch, cores, free_gib, expected):
    monkeypatch.setattr(cpu, "cores", lambda: cores)
    monkeypatch.setattr(cpu, "free_memory", lambda: free_gib * 2**30)
    assert lanes.count(None) == expected


@pytest.mark.gpu
def test_a_worker_waits_for_its_turn_and_gives_it_up(tmp_path, monkeypatch):
    monkeypatch.setenv(turns.VARIABLE, str(tmp_path))
    request = kinds.benchmark(Subject.of("naive", None, {}), 100)
    message, waiting = Traced(request, session.gpu()).message(request.job), threading.Event()
    replies = []

    def ask():
        replies.append(worker.ask(message, lambda stage: stage == turns.WAITING and waiting.set()))

    with Worker() as worker:
        with turns.turn():
            asking = threading.Thread(target=ask)
            asking.start()
            assert waiting.wait(60)
            asking.join(1)
            assert not replies
        asking.join()
        with turns.turn():
            assert len(replies[0].result["cases"]) == 2
