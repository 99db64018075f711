import json

import pytest

from gpulab import project
from gpulab.cli import main
from gpulab.worker.client import Reply

LAUNCHER = """import gpulab
from pathlib import Path
print("loading")
module = gpulab.{language}(Path(__file__).with_name("source"))
def forward(y, x, k, shift=0):
    module.conv_forward({launch}(y, x, k, len(x) + shift, len(k), *x.shape[1:], k.shape[2]))
"""


@pytest.fixture
def gpulab_command(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def solution(tmp_path):
    def write(file, old="", new="", encoding="utf-8"):
        cuda = file.endswith(".cu")
        text = (project.kernels_folder() / file).read_text().replace(old, new)
        launcher = LAUNCHER.format(
            language="cuda" if cuda else "c", launch="1, 1, " if cuda else "*"
        )
        (tmp_path / "source").write_text(text, encoding, newline="\r\n")
        (tmp_path / "mine.py").write_text(f"# µs\n{launcher}", encoding, newline="\r\n")
        return tmp_path / "mine.py"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_check_passes_however_the_file_was_saved(gpulab_command, solution, encoding):
    status, out, _ = gpulab_command("check", solution("cpu.c", encoding=encoding), "--json")
    report = json.loads(out)
    assert (status, report["passed"], report["findings"]) == (0, True, [])


def test_check_exits_1_with_findings(gpulab_command, solution):
    status, out, _ = gpulab_command("check", solution("cpu.c"), "--json", "--set", "shift=-1")
    assert status == 1 and json.loads(out)["findings"][0]["kind"] == "unwritten"


@pytest.mark.nvrtc
def test_a_compile_finding_has_its_line(gpulab_command, solution):
    status, out, _ = gpulab_command("check", solution("naive.cu", "W - K", "w - K"), "--json")
    finding = json.loads(out)["findings"][0]
    assert (status, finding["kind"], finding["lines"]) == (1, "compile", [4])


def test_code_that_could_not_be_run_does_not_pass(gpulab_command, solution, no_gpu, monkeypatch):
    monkeypatch.setenv("GPULAB_EMULATOR", "off")
    status, out, _ = gpulab_command("check", solution("naive.cu"), "--json")
    report = json.loads(out)
    assert (status, report["passed"], report["origin"]) == (2, False, "unmeasured")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "Cannot read"),
        (b"x = 1", "does not define forward"),
        (b"\ndef forward(:", "line 2"),
        (b"import nothing_of_the_kind", "ModuleNotFoundError"),
        (b"\x7fELF\0\0", "not a text file"),
    ],
)
def test_a_bad_solution_file_is_misuse(gpulab_command, tmp_path, content, words):
    path = tmp_path / "mine.py"
    if content:
        path.write_bytes(content)
    status, _, err = gpulab_command("check", path)
    assert status == 2 and str(path) in err and words in err


@pytest.mark.parametrize(("images", "published"), [(100, 0.84), (1_000, 0.852), (10_000, 0.8397)])
def test_run_gives_the_published_accuracy(gpulab_command, shared, images, published):
    weights = shared / "data" / "ece408-spring2019.npz"
    status, out, _ = gpulab_command("run", "simd", "--images", images, "--weights", weights)
    names, values = zip(*(line.split(": ") for line in out.splitlines()), strict=True)
    assert status == 0 and names == ("Op Time", "Op Time", "Correctness")
    assert float(values[2]) == pytest.approx(published, abs=2e-4)


def test_truncated_weights_are_named(gpulab_command, tmp_path):
    path = tmp_path / "weights.npz"
    path.write_bytes((project.data_folder() / "fall2019.npz").read_bytes()[:5_000])
    status, _, err = gpulab_command("run", "cpu", "--weights", path)
    assert status == 2 and str(path) in err


def test_bench_reports_every_row(gpulab_command, no_gpu):
    _, out, _ = gpulab_command("bench", "numpy", "--images", 2, "--json")
    rows = json.loads(out)["benchmarks"]
    assert {"numpy", "cudnn", "floor", "gpu-copy", "library-copy"} <= set(rows)
    assert rows["numpy"]["seconds"] > 0 and rows["cudnn"]["seconds"] is None
    assert rows["numpy"]["speed_up"] == pytest.approx(
        rows["torch-conv"]["seconds"] / rows["numpy"]["seconds"]
    )


def test_doctor_names_a_foreign_file_in_the_store(gpulab_command, store_folder):
    store_folder.mkdir()
    (store_folder / "notes.json").write_text("{}")
    status, out, _ = gpulab_command("doctor")
    assert status == 1 and "notes.json is not a gpulab measurement" in out
    assert "yes  C " in out and "yes  Data" in out


def test_bench_gives_each_problem_its_table_and_peers(gpulab_command, no_gpu, monkeypatch):
    monkeypatch.setenv("GPULAB_MEASURE", "none")
    monkeypatch.setattr("gpulab.worker.client.Worker.ask", lambda *_: Reply())
    status, out, _ = gpulab_command("bench", "half", "streamed", "--network", "fall2020", "--json")
    rows = json.loads(out)["benchmarks"]
    assert status == 2 and {"half", "cudnn", "cudnn-fp16", "torch-network", "streamed"} <= set(rows)
    for first_layer in rows["memory-floor"]["cases"][:1]:  # none, if the recordings are outdated
        assert first_layer["bytes"] == 4 * (10_000 * (86**2 + 4 * 80**2) + 4 * 49)
