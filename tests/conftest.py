import _thread
import importlib.util
import multiprocessing
import os
import runpy
import signal
import sys
import threading
from pathlib import Path

import cloudpickle
import pytest

import gpulab
from gpulab import project
from gpulab.measure import session

SHARED = Path(__file__).parents[2] / "shared"
SETTINGS = ("JOURNAL", "MEASURE", "PATIENCE", "CPU_SECONDS", "BUILD_START", "EMULATOR", "TURNS")


def pytest_configure(config):
    # Side by side, an idle thread that spins takes its core from the other process's test.
    if config.getoption("numprocesses", None):
        os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_THREAD_TIMEOUT="4")
    # A shell's background job starts with Ctrl-C ignored, and tests that send it would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not session.gpu():
        pytest.skip(session.gpu_or_reason())
    if item.get_closest_marker("nvrtc") and not importlib.util.find_spec("cupy"):
        pytest.skip("CuPy and NVRTC are not installed")


@pytest.fixture(autouse=True)
def store_folder(tmp_path, monkeypatch):
    """No test sees the reader's measurements, or adds to them."""
    monkeypatch.setenv("GPULAB_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("GPULAB_LOCKS", str(tmp_path))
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


class LoopbackCluster:
    """A real Dask scheduler and workers, each a process, forked from one that has imported Dask."""

    def __init__(self, folder):
        self._folder, self._started, self.workers = folder, [], []
        self._processes = multiprocessing.get_context("forkserver")
        self._processes.set_forkserver_preload(["distributed", "numpy"])
        self.scheduler, self.address = None, None

    def start_scheduler(self, **options):
        self.scheduler, self.address = self._start(None, options, "")

    def start_worker(self, threads=1, set_up=""):
        """`set_up` is Python that runs first in the new process."""
        self.workers.append(self._start(self.address, {"nthreads": threads}, set_up)[0])

    def kill_one_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.join()

    def stop(self):
        for process in self._started:
            process.kill()
            process.join()

    def _start(self, scheduler, options, set_up):
        ours, theirs = self._processes.Pipe()
        given = {"pipe": theirs, "scheduler": scheduler, "options": options, "set_up": set_up}
        given |= {"environment": dict(os.environ), "folder": self._folder}
        script = str(Path(__file__).with_name("cluster_member.py"))
        process = self._processes.Process(
            target=runpy.run_path, args=(script, {"given": given}), daemon=True
        )
        process.start()
        self._started.append(process)
        theirs.close()
        with ours:
            assert ours.poll(300), "a member of the cluster did not start"
            return process, ours.recv()


@pytest.fixture
def empty_cluster(request, tmp_path_factory, store_folder):
    """Nothing is started yet. Workers can call the test's own functions, and see another folder."""
    pytest.importorskip("distributed", reason="the extra `distributed` is not installed")
    cloudpickle.register_pickle_by_value(sys.modules[request.module.__name__])
    cluster = LoopbackCluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()
    cloudpickle.unregister_pickle_by_value(sys.modules[request.module.__name__])


@pytest.fixture
def cluster(empty_cluster):
    """A scheduler at `.address`, with two workers of one thread each."""
    empty_cluster.start_scheduler()
    empty_cluster.start_worker()
    empty_cluster.start_worker()
    return empty_cluster
