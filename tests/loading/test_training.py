"""Whole runs, in real processes. Each start of PyTorch takes seconds, so each test asks much."""

import json
import time
from pathlib import Path

import psutil
import pytest

import gpulab
from gpulab import lesson
from gpulab.machine import cpu

pytest.importorskip("torch")

READ = 'with gpulab.stopwatch("read"):'


def test_a_sweep_spawns_a_cell_s_class_and_hears_from_its_worker(loader_of, photos, store_folder):
    spawned = "assert __import__('multiprocessing').get_start_method() == 'spawn'"
    plain = loader_of("loader", (READ, f"{spawned}\n        {READ}"))
    sweep = lesson.sweep_workers(plain, workers=[1, 0], folder=photos, epochs=2)
    assert sweep.passed, sweep
    (stored,) = store_folder.glob("*/training-*.json")
    record = json.loads(stored.read_text())
    assert {"python", "data", "settings", "epochs"} <= set(record["request"])
    lanes = [run["timeline"]["loaders"] for run in record["result"]["runs"]]
    assert [[lane["worker"] for lane in run] for run in lanes] == [[False], [True]]
    table = sweep.to_frame()
    assert list(table.workers) == [0, 1] and sweep.knee in (0, 1)
    assert (table.read > 0).all() and (table.read + table.decode < table.waiting).all()
    assert (table.waiting + table.compute <= table.wall).all()
    assert "The knee is at" in sweep._repr_html_()

    waiting = lesson.compare_waiting(sweep, sweep)
    assert list(waiting.to_frame().waiting)[-2:] == [table.waiting.min()] * 2
    assert waiting.factor == 1
    assert "<svg" in waiting._repr_html_()


def test_optimisers_start_alike_and_never_see_the_held_out_files(loader_of, photos):
    fast = loader_of("fast-loader", ("import torch", "import torch; print(len(paths))"))
    result = lesson.compare_optimisers(fast, folder=photos, epochs=2)
    assert result.passed, result
    first, second = zip(*(run.each_epoch("loss") for run in result._runs), strict=True)
    assert first == pytest.approx([first[0]] * 3) and second[0] < first[0]
    table = result.to_frame()
    assert table.held_out_loss.nunique() == 3
    assert (table.decode > 0).all() and (table.waiting > table.up_front).all()
    assert "6 images that no step trained on" in result._repr_html_()
    assert "24\n24\n24" in repr(result)


def test_a_crash_leaves_no_worker_and_none_of_their_files(loader_of, tmp_path):
    note = tmp_path / "note"
    endless = f"""import os, tempfile, torch
        semaphore = torch.utils.data.get_worker_info().dataset.lock._semlock.name
        left = [tempfile.gettempdir(), "/dev/shm/sem." + semaphore[1:]]
        pathlib.Path({str(note)!r}).write_text("\\n".join([str(os.getpid()), *left]))
        os.kill(os.getppid(), 11)
        while True:
            pass
        {READ}"""
    lock = "labels\n        self.lock = __import__('multiprocessing').Lock()\n\n"
    check = gpulab.check(loader_of("loader", (READ, endless), ("labels\n\n", lock)), workers=1)
    assert [finding.kind for finding in check.findings] == ["crash"]
    worker, *files = note.read_text().split("\n")

    def is_left():
        try:
            running = psutil.Process(int(worker)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            running = False
        return running or any(Path(file).exists() for file in files)

    deadline = time.monotonic() + 60
    while is_left() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_left()


def test_a_corrupt_image_is_named_and_is_not_the_loader_s_fault(photos):
    from gpulab.loading import folders

    broken = folders.in_folder(photos, 24).paths[3]
    broken.write_bytes(broken.read_bytes()[:-200])
    result = lesson.train("loader", folder=photos)
    assert not result.passed and not result.findings
    assert f"{broken} (image file is truncated" in repr(result)


def test_nothing_is_written_or_run_when_cpu_work_is_left_out(monkeypatch, tmp_path):
    monkeypatch.setenv("GPULAB_MEASURE", "gpu")
    monkeypatch.setenv("GPULAB_CACHE", str(tmp_path / "cache"))
    sweep, fast = lesson.sweep_workers("loader"), lesson.train("fast-loader")
    assert sweep.knee is None and fast.to_frame().empty and not (tmp_path / "cache").exists()
    assert "leaves out work on the CPU" in repr(lesson.compare_waiting(sweep, fast))
    with pytest.raises(gpulab.GpulabError, match="differ in epochs"):
        lesson.compare_waiting(sweep, lesson.train("fast-loader", epochs=1))


def test_too_little_memory_is_a_note(monkeypatch, photos):
    monkeypatch.setattr(cpu, "free_memory", lambda: 2**30)
    assert "Try fewer workers" in repr(lesson.train("loader", folder=photos, workers=4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lesson.train("numpy"), "is not a loader"),
        (lambda: lesson.train("loader", epochs=0), "epochs is 0"),
        (lambda: lesson.train("loader", images=9_000), "gpulab has 8,000"),
        (lambda: lesson.train("loader", optimiser="Adam"), "one of sgd, momentum, adam"),
        (lambda: lesson.sweep_workers("loader", workers=4), "must list some counts"),
        (lambda: lesson.sweep_workers("loader", workers=[-1]), "at least 0"),
        (lambda: lesson.sweep_workers("fast-loader"), "no keyword `workers`"),
    ],
)
def test_misuse(call, words):
    with pytest.raises(gpulab.GpulabError, match=words):
        call()
