"""Training on the CPU against the GPU: how it is timed, stored and shown."""

import json
import linecache

import pytest

import gpulab
from gpulab import lesson
from gpulab.cells.python_work import fingerprint
from gpulab.display.training_devices import _verdict
from gpulab.display.training_runs import Run
from gpulab.loading import accounts
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import engine, session
from gpulab.worker.client import Reply

WAITING, COMPUTE = 1.0, {"cpu": 3.0, "cuda": 1.0}  # seconds in each epoch


def account(setting, epochs):
    length, logs = WAITING + COMPUTE[setting["device"]], []
    for number in range(epochs):
        start, step, end = (number * length + at for at in (0, WAITING, length))
        copying = 0.25 * (setting["device"] == "cuda")
        logs.append(accounts.EpochLog(start, 1.0, end, [(start, step)], [(step, end)], copying, 2))
    held_out = {"held_out": {"loss": 2.0, "accuracy": 0.5}}
    return setting | accounts.settle((0.0, 0.0), 1.0, logs, [], 0) | held_out


@pytest.fixture
def stored_elsewhere(monkeypatch, loader_of, photos):
    """As `gpulab record` does it on a computer with a GPU and many cores, but with known times."""

    def ask(traced, progress):
        asked = traced.message("train")
        runs = [account(setting, asked["epochs"]) for setting in asked["settings"]]
        return Reply({"runs": runs, "bytes": 1, "threads": 64})

    with monkeypatch.context() as there:
        there.setenv("GPULAB_MEASURE", "gpu")
        there.setattr(session, "gpu_or_reason", lambda: GENERIC)
        there.setattr(cpu, "cores", lambda: 64)
        there.setattr(engine, "_ask", ask)
        assert lesson.compare_devices(loader_of("fast-loader")).passed


def test_a_stored_comparison_is_shown_with_its_own_cpu(
    stored_elsewhere, no_gpu, loader_of, monkeypatch, tmp_path
):
    monkeypatch.setenv("GPULAB_JOURNAL", str(tmp_path / "journal"))
    monkeypatch.setattr(cpu, "free_memory", lambda: 0)
    result = lesson.compare_devices(loader_of("fast-loader", notebook="moved.ipynb"))
    table, words = result.to_frame(), repr(result)
    assert list(table.device) == ["cpu", "cuda"] * 3 and list(table.epoch) == [4, 2] * 3
    assert "Adam, GPU: the speed-up over the CPU is 3.00× in compute, 2.00× in an epoch" in words
    assert "do not credit" not in words
    assert f"with 64 threads, and its GPU, {GENERIC.name}" in words
    assert "From your stored measurement" in words and result._repr_html_().count("<svg") == 2
    noted = json.loads((tmp_path / "journal").read_text().splitlines()[-1])
    assert noted["gpu"] and noted["status"] == "stored"


def test_a_change_in_the_waiting_is_not_credited_to_the_gpu(monkeypatch):
    on_cpu = Run("", account({"label": "CPU", "device": "cpu"}, 3))
    monkeypatch.setitem(globals(), "WAITING", 10 * WAITING)
    assert "do not credit" in _verdict(
        on_cpu, Run("", account({"label": "GPU", "device": "cuda"}, 3))
    )


def test_another_loader_gets_no_stored_figure(stored_elsewhere, no_gpu, loader_of):
    result = lesson.compare_devices(loader_of("fast-loader", ("(48, 48)", "(64, 64)")))
    assert result.to_frame().empty and "No stored measurement" in repr(result)
    assert "compiles" not in repr(result)


def test_a_portable_fingerprint_is_of_the_source_and_not_of_the_bytecode(monkeypatch):
    def both(text, optimize=0):
        monkeypatch.setitem(linecache.cache, "cell", (0, None, text.splitlines(True), "cell"))
        namespace = {}
        exec(compile(text, "cell", "exec", optimize=optimize), namespace)
        return [fingerprint(namespace["forward"], {}, portable) for portable in (False, True)]

    text = "N = 1\ndef helper(x):\n    return x + 2\ndef forward(x):\n    assert x\n    helper(N)\n"
    plain, optimised = both(text), both(text, optimize=1)
    assert plain[0] != optimised[0] and plain[1] == optimised[1]
    assert len({both(t)[1] for t in (text, text.replace("1", "3"), text.replace("2", "3"))}) == 3


@pytest.mark.parametrize("portable", [False, True])
def test_a_notebook_s_other_names_are_not_in_a_fingerprint(portable):
    from IPython.core.interactiveshell import _modified_open

    def of(**others):
        exec("def forward(p):\n    return open(p.name), p.open()\n", others)
        return fingerprint(others["forward"], {}, portable)

    assert of() == of(open=_modified_open, name="an unrelated variable")


def test_a_portable_fingerprint_leaves_out_a_library_s_text(monkeypatch):
    namespace = {}
    exec("from PIL.Image import new\ndef forward():\n    return new()\n", namespace)
    before = fingerprint(namespace["forward"], {}, portable=True)
    monkeypatch.setattr(namespace["new"], "__defaults__", ("in another version",))
    assert fingerprint(namespace["forward"], {}, portable=True) == before


@pytest.mark.parametrize(
    ("optimisers", "words"),
    [("adam", "must list some"), ([], "must list some"), (["Adam"], "one of sgd, momentum, adam")],
)
def test_misuse(optimisers, words):
    with pytest.raises(gpulab.GpulabError, match=words):
        lesson.compare_devices("loader", optimisers=optimisers)


@pytest.mark.gpu
def test_both_devices_learn_alike_and_their_times_add_up(photos):
    result = lesson.compare_devices("fast-loader", folder=photos, epochs=2)
    assert result.passed, result
    for on_cpu, on_gpu in zip(result._runs[::2], result._runs[1::2], strict=True):
        assert on_gpu.each_epoch("loss") == pytest.approx(on_cpu.each_epoch("loss"), rel=1e-2)
        assert on_cpu.each_epoch("copying") == [0, 0]
        for epoch in on_gpu["epochs"]:
            assert 0 < epoch["copying"] < epoch["compute"] < epoch["seconds"] - epoch["waiting"]


@pytest.mark.gpu
def test_a_step_returns_only_when_the_gpu_has_finished():
    import torch

    from gpulab.loading.learner import Learner

    learner, elsewhere = Learner(2, "adam", "cuda"), torch.cuda.Stream()
    batch = learner.place(torch.zeros(4, 3, 32, 32), torch.zeros(4, dtype=torch.int64))
    learner.step(*batch)
    with torch.cuda.stream(elsewhere):  # which reading the loss does not wait for
        torch.cuda._sleep(200_000_000)
    learner.step(*batch)
    assert elsewhere.query()
