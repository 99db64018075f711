"""What the operators ask of CUDA, seen through a driver that only takes notes."""

import contextlib
import ctypes
from types import SimpleNamespace

import pytest

from gpulab.catalog.recurrent import LSTM, Recurrence
from gpulab.machine.gpu import GENERIC

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.nvrtc
PROBLEM, STREAM = Recurrence(3, 2, 5, 200, LSTM), 700


@pytest.fixture
def driver(monkeypatch):
    """`calls` gets each kernel's name, or "clear", with its stream and its first two pointers."""
    from gpulab.library import queueing
    from gpulab.operators import on_gpu

    def launch(kernel, *rest):
        table = ctypes.POINTER(ctypes.POINTER(ctypes.c_uint64)).from_buffer(
            ctypes.c_size_t(rest[8])
        )
        fake.calls.append((kernel, rest[7], table[0][0], table[1][0]))

    fake = SimpleNamespace(
        calls=[],
        moduleLoadData=id,
        moduleGetFunction=lambda module, symbol: next(
            name for name in ("project", "recur", "step") if name in symbol
        ),
        launchKernel=launch,
        launchCooperativeKernel=lambda kernel, *rest: launch(f"{kernel} together", *rest),
    )
    runtime = SimpleNamespace(
        free=id,
        setDevice=id,
        memsetAsync=lambda to, value, nbytes, stream: fake.calls.append(("clear", stream, to, 0)),
    )
    monkeypatch.setattr("gpulab.worker.gpu.modules.driver", fake)
    monkeypatch.setattr("gpulab.worker.gpu.modules.runtime", runtime)
    monkeypatch.setattr(queueing, "runtime", runtime)
    monkeypatch.setattr(queueing, "_device", lambda gpu: GENERIC)
    monkeypatch.setattr(queueing, "_modules", {})
    monkeypatch.setattr(torch.cuda, "device", lambda gpu: contextlib.nullcontext())
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=STREAM))
    yield fake
    on_gpu._program.cache_clear()
    on_gpu._replay.cache_clear()


def run_a_layer():
    from gpulab.operators import on_gpu

    y, *given = (torch.zeros(buffer.shape) for buffer in PROBLEM.buffers())
    c = torch.zeros(PROBLEM.B, PROBLEM.H)
    on_gpu.forward(PROBLEM, y, c, given)
    return y, c


def refusal(status):
    def refuse(*arguments):
        error = RuntimeError("refused")  # as CuPy's errors are
        error.status = status
        raise error

    return refuse


def test_every_step_goes_on_the_caller_s_stream(driver):
    y, c = run_a_layer()
    assert [call[:2] for call in driver.calls[:2]] == [("clear", STREAM), ("project", STREAM)]
    assert driver.calls[2:] == [("recur together", STREAM, y.data_ptr(), c.data_ptr())]


def test_when_the_driver_refuses_the_blocks_it_launches_each_step(driver):
    driver.launchCooperativeKernel = refusal(720)
    y, c = run_a_layer()
    assert driver.calls[-3:] == [("step", STREAM, h.data_ptr(), c.data_ptr()) for h in y]


def test_any_other_error_is_the_caller_s(driver):
    driver.launchCooperativeKernel = refusal(700)
    with pytest.raises(RuntimeError, match="refused"):
        run_a_layer()
    assert "step" not in [call[0] for call in driver.calls]
