"""Whatever the code does, it costs only the worker."""

import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import gpulab
from gpulab.machine import cpu

START = "float sum = 0.0f;"
ENDLESS = "for (volatile int i = 0; !i;) {}"
HEADERS = ("#include <stddef.h>", "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>")


@pytest.fixture(autouse=True)
def the_next_cell_works():
    yield
    assert gpulab.check("cpu").passed


@pytest.mark.parametrize(
    ("statement", "words"),
    [("*(volatile float*)8 = 0;", "SIGSEGV"), ("abort();", "SIGABRT"), ("exit(3);", "status 3")],
)
def test_a_crash(c_convolution, only_finding, statement, words):
    message = only_finding(
        gpulab.check(c_convolution(HEADERS, (START, START + statement))), "crash"
    )
    assert words in message and "conv_forward on 1 image" in message


def test_an_endless_loop_that_prints(c_convolution, only_finding, monkeypatch):
    babbling = c_convolution(HEADERS, (START, START + 'for (;;) puts("again");'))
    with monkeypatch.context() as impatient:
        impatient.setenv("GPULAB_PATIENCE", "0.1")
        result = gpulab.check(babbling)
    assert "had not finished after 1 s" in only_finding(result, "timeout")
    assert "again\nagain" in repr(result) and len(repr(result)) < 5_000


def test_running_out_of_memory(c_convolution, only_finding, monkeypatch):
    hoard = (
        "for (int i = 0; i < 8; i++) { void* volatile p = malloc(1 << 26); memset(p, 1, 1 << 26); }"
    )
    greedy = c_convolution(HEADERS, (START, START + hoard + ENDLESS))
    with monkeypatch.context() as small:
        small.setattr(cpu, "free_memory", lambda: 200 * 2**20)
        assert "of free memory" in only_finding(gpulab.check(greedy), "crash")


def test_scratch_that_cannot_fit(c_convolution, only_finding):
    convolve = c_convolution()

    def forward(y, x, k):
        gpulab.empty(2**45)
        convolve(y, x, k)

    assert "Out of memory" in only_finding(gpulab.check(forward), "crash")


def test_an_interrupt(c_convolution, interrupt_after):
    interrupt_after(1)
    with pytest.raises(KeyboardInterrupt):
        gpulab.check(c_convolution((START, START + ENDLESS)))
    assert not any("gpulab.worker" in child.cmdline() for child in psutil.Process().children())


def test_python_work_has_its_own_process_and_its_errors_are_quoted(only_finding):
    def forward(y, x, k):
        np.marker = 1
        y[...] = x.reshape(3)

    message = only_finding(gpulab.check(forward, lab="numpy"), "crash")
    assert "ValueError" in message and "y[...] = x.reshape(3)" in message
    assert not hasattr(np, "marker")


def eventually(condition):
    for _ in range(300):
        if value := condition():
            return value
        time.sleep(0.1)
    raise AssertionError("it never happened")


def test_a_worker_does_not_outlive_a_killed_notebook(tmp_path):
    started = tmp_path / "started"
    solution = tmp_path / "endless.py"
    body = f'void f(void) {{ fclose(fopen("{started}", "w")); {ENDLESS} }}'
    solution.write_text(
        f"import gpulab\ndef forward(y, x, k): gpulab.c('#include <stdio.h>\\n{body}').f()\n"
    )
    with subprocess.Popen([sys.executable, "-m", "gpulab", "check", solution]) as notebook:
        eventually(started.exists)
        (worker,) = psutil.Process(notebook.pid).children()
        notebook.kill()
    assert eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
