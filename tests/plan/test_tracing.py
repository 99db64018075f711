import numpy as np
import pytest

import gpulab
from gpulab.catalog.convolution import Convolution
from gpulab.errors import SolutionError, UsageError
from gpulab.machine.gpu import GENERIC
from gpulab.plan import recorder
from gpulab.plan.model import Plan
from gpulab.plan.tracing import trace

BUFFERS = Convolution(2, 1, 1, 4, 4, 3).buffers()
SOURCE = "__global__ void f(float* y) {\n}\n"
MODULE = gpulab.cuda(SOURCE)


def plan_of(launcher, **options):
    return trace(launcher, BUFFERS, GENERIC, options=options)


def finding_of(launcher, **options):
    with pytest.raises(SolutionError) as caught:
        plan_of(launcher, **options)
    return caught.value.findings[0]


def test_every_kind_of_step_survives_json():
    def forward(y, x, k):
        stream, scratch = gpulab.stream(), gpulab.zeros((2, 3), np.float16, "pinned")
        MODULE.set_constant("weights", k, stream)
        MODULE.define(A=1)["f<2>"]((2.0, 3), 32, [y[1], 0.5, None, np.float32([1])], 8, stream)
        gpulab.stream().wait_event(stream.record())
        gpulab.c("", flags="-O1", threads=2).g(scratch, np.int64(3))
        y[0] = y[1]

    plan = plan_of(forward)
    kinds = [type(step).__name__ for step in plan.steps]
    assert kinds == ["Zero", "SetConstant", "Launch", "Record", "Wait", "Call", "Copy"]
    assert plan.steps[2].grid == (2, 3, 1) and plan.steps[2].args[0].offset == 16
    assert Plan.loads(plan.dumps()) == plan
    assert Plan.loads(plan.dumps()).digest() == plan.digest()


def test_the_digest_follows_the_code_but_not_the_editor():
    def digest(source=SOURCE, block=32, **macros):
        return plan_of(lambda y, x, k: gpulab.cuda(source, macros).f(1, block, (y,))).digest()

    assert (
        digest("\ufeff" + SOURCE.replace("\n", "\r\n") + "\r\n") == digest(block=32.0) == digest()
    )
    assert len({digest(), digest(block=64), digest(A=1), digest(SOURCE.replace("y", "z"))}) == 4


@pytest.mark.parametrize(
    ("launcher", "kind", "words"),
    [
        (lambda y, x, k: MODULE.f(2.5, 32, (y,)), "launch", "grid x is 2.5"),
        (lambda y, x, k: MODULE.f((1, 1, 1, 1), 32, (y,)), "launch", "one to three sizes"),
        (lambda y, x, k: MODULE.f(1, 32, y, x), "argument", "arguments in one tuple"),
        (lambda y, x, k: MODULE.f(y, x), "argument", "arguments in one tuple"),
        (lambda y, x, k: MODULE.f(1, 32, (y,), stream=3), "argument", "gpulab.stream()"),
        (lambda y, x, k: gpulab.copy(y, x), "argument", "same dtype and size"),
        (lambda y, x, k: gpulab.empty((-1, 2)), "argument", "(-1, 2)"),
        (lambda y, x, k: 1 // 0, "launch", "ZeroDivisionError"),
        (lambda y, x, k: x.sum(), "argument", "no values for .sum"),
    ],
)
def test_a_launcher_s_mistake_quotes_its_line(launcher, kind, words):
    finding = finding_of(launcher)
    assert finding.kind == kind and words in finding.message
    assert "Python line" in finding.message and "lambda y, x, k:" in finding.message


@pytest.mark.nvrtc
def test_a_library_call_is_explained():
    import cupy

    finding = finding_of(lambda y, x, k: cupy.asarray(x))
    assert "shape but no values" in finding.message


def test_an_unknown_keyword_is_named():
    assert "tile=8" in finding_of(lambda y, x, k: None, tile=8).message


def test_an_endless_launcher_is_stopped(monkeypatch):
    def forward(y, x, k):
        while True:
            y.fill(0)

    monkeypatch.setattr(recorder, "MAX_STEPS", 100)
    assert "more than 100 launches" in finding_of(forward).message


def test_launching_outside_a_launcher_is_explained():
    with pytest.raises(UsageError, match="only works inside a launcher"):
        MODULE.f(1, 1, ())
