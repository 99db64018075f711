import pytest

import gpulab
from gpulab import lesson, project
from gpulab.catalog.recurrent import LSTM
from gpulab.cells.solution import Solution, resolve
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import block_scaling, engine, kinds, session
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.store.folder import Store
from gpulab.store.record import Record


@pytest.fixture
def panels():
    """The reference of lab rnn-panels, with (old, new) edits to its C."""

    def make(*edits, **options):
        text = (project.kernels_folder() / "rnn_panels.c").read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        forward = resolve("rnn-panels").forward
        forward.__globals__["panels"] = gpulab.c(text, **options)
        return Solution(forward, "rnn-panels")

    return make


def made_up_seconds(subject, problem):
    if subject.solution.peer:
        return 4.0 if problem.G == LSTM else 1.0
    members, groups = (subject.options.get(name, 1) for name in ("members", "groups"))
    return 1 / (groups * members**0.5) if problem.B > 1 else members**0.5


@pytest.fixture
def made_up_gpu(no_gpu, store_folder, monkeypatch):
    """A study of blocks, and the benchmarks of the persistent kernel and cuDNN, all stored."""

    def save(request):
        traced = Traced(request, GENERIC)
        cases = [
            {"label": label, "description": problem.describe(), "problem": problem.to_json()}
            | {"seconds": [made_up_seconds(request.subject, problem)], "setting": ""}
            | {"bytes": 1, "flops": 1, "steps": 1, "error": 0.0}
            for label, problem, _ in traced.cases
        ]
        where = ("2020-01-02T00:00:00+00:00", GENERIC, cpu.processor(), {})
        record = Record(traced.key, "benchmark", "", *where, traced.identity, {"cases": cases}, ())
        Store(store_folder).save(record)
        return engine.obtain(request, lambda stage: None)

    monkeypatch.setattr(session, "target", lambda: GENERIC)
    names = ("rnn-persistent", "cudnn-rnn")
    block_scaling.measure(Subject.of(names[0], None, {}), save)
    for name in names:
        save(kinds.benchmark(Subject.of(name, None, {}), None))
    return lesson.block_scaling(names[0]), *map(gpulab.benchmark, names)
