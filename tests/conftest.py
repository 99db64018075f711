import _thread
import importlib.util
import threading
from pathlib import Path

import pytest

import gpulab
from gpulab import project
from gpulab.measure import session

SHARED = Path(__file__).parents[2] / "shared"
SETTINGS = ("JOURNAL", "MEASURE", "PATIENCE", "CPU_SECONDS", "BUILD_START", "EMULATOR")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not session.gpu():
        pytest.skip(session.gpu_or_reason())
    if item.get_closest_marker("nvrtc") and not importlib.util.find_spec("cupy"):
        pytest.skip("CuPy and NVRTC are not installed")


@pytest.fixture(autouse=True)
def store_folder(tmp_path, monkeypatch):
    """No test sees the reader's measurements, or adds to them."""
    monkeypatch.setenv("GPULAB_STORE", str(tmp_path / "store"))
    for name in SETTINGS:
        monkeypatch.delenv(f"GPULAB_{name}", raising=False)
    return tmp_path / "store"


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(session, "gpu_or_reason", lambda: "There is no GPU here.")


@pytest.fixture
def interrupt_after():
    timer = threading.Timer(0, _thread.interrupt_main)

    def start(seconds):
        timer.interval = seconds
        timer.start()

    yield start
    timer.cancel()


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the folder shared/ is not beside this checkout")
    return SHARED


def edited(file, edits):
    text = (project.kernels_folder() / file).read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def c_convolution():
    """The reference C loops, with (old, new) edits."""

    def make(*edits):
        module = gpulab.c(edited("cpu.c", edits))

        def forward(y, x, k, **macros):
            sizes = (len(x), len(k), *x.shape[1:], k.shape[2])
            module.define(**macros).conv_forward(y, x, k, *sizes)

        return forward

    return make


@pytest.fixture
def cuda_convolution():
    """The reference naive kernel, with (old, new) edits."""

    def make(*edits):
        module = gpulab.cuda(edited("naive.cu", edits))

        def forward(y, x, k, stream=None, **macros):
            B, M, H_out, W_out = y.shape
            grid = (B, M, -(-H_out // 16) * -(-W_out // 16))
            args = (y, x, k, B, M, *x.shape[1:], k.shape[2])
            module.define(**macros).conv_forward(grid, (16, 16), args, stream=stream)

        return forward

    return make


@pytest.fixture
def overflowing():
    """Unrolls the whole batch at once, with an index that is too narrow for that."""
    module = gpulab.cuda(edited("batched.cu", [("b * L * N", "(int)(b * L * N)")]))

    def forward(y, x, k):
        (B, C, H, W), (M, _, K, _) = x.shape, k.shape
        L, N = C * K * K, y[0, 0].size
        unrolled = gpulab.empty((B, L, N))
        module.unroll_images((-(-C * N // 256), 1, B), 256, (unrolled, x, C, H, W, K))
        module.multiply_each((-(-N // 16), -(-M // 16), B), (16, 16), (y, k, unrolled, M, L, N))

    return forward


@pytest.fixture
def only_finding():
    def get(result, kind):
        assert [finding.kind for finding in result.findings] == [kind], result
        assert not result.passed
        return result.findings[0].message

    return get
