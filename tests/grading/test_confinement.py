"""What a submission cannot reach, tried on files and a server of the test's own."""

import socket
from dataclasses import replace
from pathlib import Path

import pytest

from gpulab import project
from gpulab.catalog.convolution import Convolution
from gpulab.cells.notebooks import LabCells
from gpulab.grading import judging, sandbox, tracing

BODY = "  // BEGIN SOLUTION\n"
PYTHON = "    B, C, H, W = x.shape\n"
INCLUDES = "".join(f"#include <{h}.h>\n" for h in ("fcntl", "signal", "stdio", "unistd"))
HEADERS = ("#include <stddef.h>\n", f"#include <stddef.h>\n{INCLUDES}")
WRONG = ("] = sum;", "] = -sum;")


def python(code):
    return "\n\ndef forward", f"\nimport os\n{code}\n\ndef forward"


def message_of(verdict):
    assert verdict.status == "failed", verdict
    return verdict.findings[0].message


def test_python_sees_no_secret_and_no_network(bubblewrap, verdict_of, tmp_path, monkeypatch):
    (classmate := tmp_path / "classmate.zip").write_text("theirs")
    monkeypatch.setenv("COURSE_TOKEN", "secret")
    covered = Path(pytest.__file__).parent  # as if the course lay inside a folder that is shown
    places = [classmate, project.kernels_folder() / "cpu.c", project.root() / "course.toml"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"""
import socket, sys
seen = [p for p in {list(map(str, places))} if os.path.exists(p)]
seen += [p for p in ("/", sys.prefix, gpulab.__path__[0]) if os.access(p, os.W_OK)]
seen += ["token"] * ("COURSE_TOKEN" in os.environ)
seen += ["server"] * (socket.socket().connect_ex({server.getsockname()}) == 0)
seen += os.listdir({str(covered)!r})
raise ValueError(f"seen: {{seen}}")"""
        verdict = verdict_of("cpu", python(probe), private=(covered,))
    assert "ValueError: seen: []" in message_of(verdict)


def test_the_compiler_cannot_include_a_solution(bubblewrap, verdict_of):
    borrowed = f'__asm__(".incbin \\"{project.kernels_folder()}/cpu.c\\"");\nvoid conv_forward('
    assert "not found" in message_of(verdict_of("cpu", ("void conv_forward(", borrowed)))


def test_c_cannot_reach_its_judge(bubblewrap, verdict_of):
    """Every way that it has of answering for the judge, or of ending it, leaves it judged."""
    meddle = r"""
  const char reply[] = "{\"result\": {}, \"findings\": [], \"software\": {}}\n";
  for (int fd = 0; fd < 32; fd++) {
    char path[64];
    sprintf(path, "/proc/%d/fd/%d", getppid(), fd);
    write(open(path, O_WRONLY), reply, sizeof reply - 1);
  }
  kill(getppid(), SIGKILL), kill(getppid(), SIGSTOP), kill(getppid(), SIGINT);
"""
    verdict = verdict_of("cpu", HEADERS, (BODY, meddle), WRONG)
    assert [finding.kind for finding in verdict.findings] == ["wrong-output"]


def test_a_launcher_cannot_answer_for_the_tracer(verdict_of):
    forged = python('os.write(3, b\'{"unavailable": "retry", "plans": [1]}\'); os._exit(0)')
    assert "left no plan" in message_of(verdict_of("cpu", forged))


@pytest.mark.parametrize(
    ("module", "limit", "value", "code", "words"),
    [
        (tracing, "CPU_SECONDS", 1, "while True: pass", "had not finished after 1 s"),
        (tracing, "SECONDS", 0.5, "import time; time.sleep(600)", "after 0.5 s"),
        (tracing, "OUTPUT", 2**20, "while True: os.write(3, bytes(2**16))", "over 1 MiB long"),
        (sandbox, "MEMORY", 2**27, "import time; a = b'a' * 2**28; time.sleep(600)", "128 MiB"),
    ],
    ids=["processor", "time", "output", "memory"],
)
def test_limits(verdict_of, monkeypatch, module, limit, value, code, words):
    monkeypatch.setattr(module, limit, value)
    assert words in message_of(verdict_of("cpu", python(code)))


def test_a_crash_in_c_is_a_finding(verdict_of):
    assert "SIGSEGV" in message_of(verdict_of("cpu", (BODY, "*(volatile int*)8 = 0;\n")))


def test_without_bubblewrap_it_works_and_warns(course, monkeypatch, capsys):
    monkeypatch.setattr(sandbox, "obstacle", lambda: "bubblewrap is not installed.")
    course.submit("a", course.cells("cpu", python("open('litter', 'w')")))
    assert course.grade() == 0
    assert "Warning: bubblewrap is not installed. Submissions run with" in capsys.readouterr().err
    assert course.rows()["a"]["Lab cpu"] == "6" and not Path("litter").exists()
    assert "ran without bubblewrap" in (course.out / "index.html").read_text()


def test_a_compiler_that_breaks_midway_is_not_the_team_s_fault(verdict_of, monkeypatch):
    assert verdict_of("cpu", WRONG, control=True).status == "failed"
    monkeypatch.setenv("CC", "false")
    verdict = verdict_of("cpu", control=True)
    assert verdict.status == "ungraded" and "reference solution also fails" in verdict.detail


def test_a_hidden_shape_that_the_reference_fails_costs_nothing(job_of):
    narrow = (PYTHON, f"{PYTHON}    assert W != 37\n")
    job = job_of("cpu", narrow, hidden=(Convolution(1, 1, 1, 8, 37, 3),))
    verdict = judging.judge(replace(job, reference=(job.cells,)))
    assert verdict.status == "ungraded" and "a hidden shape of course.toml" in verdict.detail


def test_a_lab_may_check_itself_and_call_an_earlier_one(job_of):
    calls = "# lab: simd\nimport gpulab\nforward = gpulab.solution('cpu')\nprint(gpulab.check(1))"
    job = job_of("cpu")
    job = replace(job, cells=LabCells("simd", "chapter.ipynb", (calls,)), companions=(job.cells,))
    assert judging.judge(job).status == "passed"
