"""compute-sanitizer's part, with a mock that writes logs in the form that its manual gives."""

import pytest

from gpulab.measure import hardware
from gpulab.measure.engine import obtain
from gpulab.measure.subject import Subject

pytestmark = pytest.mark.nvrtc

Y, X, K = 0x1000000, 0x2000000, 0x3000000
REPLY = {"result": {"addresses": [[Y, X, K]]}, "findings": []}
CRASHED = REPLY | {"findings": [{"kind": "crash", "message": "It stopped.", "lines": []}]}
BY = "    by thread (3,1,0) in block (0,0,0)"


def log(*lines, summary="ERROR SUMMARY: 2 errors"):
    return "".join(f"========= {line}\n" for line in ("COMPUTE-SANITIZER", *lines, summary))


CLEAN = {"log": log(summary="ERROR SUMMARY: 0 errors"), "reply": REPLY}


@pytest.fixture
def sanitized(mock_tool):
    def run(name="shared", **tools):
        run.calls = mock_tool("GPULAB_SANITIZER", **{"run": CLEAN} | tools)
        return obtain(hardware.sanitizer(Subject.of(name, None, {})), lambda _: None)

    return run


def stray(headline, address, verdict="", at="conv+0x1a0 in source:26"):
    return headline, f"    at {at}", BY, f"    Address {address:#x}{verdict}", ""


def test_a_pass_takes_all_four_tools(sanitized):
    assert sanitized().passed
    tools = {words[words.index("--tool") + 1] for words, _ in sanitized.calls()}
    assert tools == {"memcheck", "racecheck", "synccheck", "initcheck"}


def test_a_stray_read_is_one_finding_with_its_array_and_index(sanitized):
    read, unwritten = "Invalid __global__ read of size 4 bytes", "Uninitialized __global__ memory"
    reads = [line for n in (64, 65) for line in stray(read, X + 4 * n, " is out of bounds")]
    outcome = sanitized(
        memcheck={"log": log(*reads), "reply": CRASHED},
        initcheck={"log": log(*stray(unwritten, 0x10))},
    )
    (finding,) = outcome.findings
    assert (finding.kind, finding.lines) == ("out-of-bounds", (26,))
    assert "reads x[64] in thread (3,1,0) of block (0,0,0); x has 64 elements" in finding.message
    assert "patch[i * side + j] = inside" in finding.message


def test_a_line_of_a_header_gives_way_to_the_line_that_calls_it(sanitized):
    entry = (
        "Barrier error detected. Divergent thread(s) in block.",
        "    at sync+0x30 in cooperative_groups.h:12",
        BY,
        "        Device Frame: conv+0xe40 in /a folder/source:30",
    )
    (finding,) = sanitized(synccheck={"log": log(*entry)}).findings
    assert (finding.kind, finding.lines) == ("barrier", (30,))


def test_reading_the_output_before_writing_it(sanitized):
    entry = stray("Uninitialized __global__ memory read of size 4 bytes", Y + 8)
    (finding,) = sanitized(initcheck={"log": log(*entry)}).findings
    assert finding.kind == "uninitialised" and "reads y[2]" in finding.message


def test_a_race_is_told_once_for_each_pair_of_lines_with_its_threads(sanitized):
    races = (
        "Error: Race reported between Read access at conv+0x900 in source:33",
        "    and Write access at conv+0x200 in source:26 [508 hazards]",
        "    and Write access at conv+0x240 in source:26 [16 hazards]",
        "    and Write access at conv+0x300 in source:29 [4 hazards]",
    )
    example = (
        "Error: Potential WAR hazard detected at __shared__ 0x444 in block (1,0,0) :",
        "    Read Thread (13,2,0) at conv+0x900 in source:33",
        "    Write Thread (1,3,0) at conv+0x200 in source:26",
    )
    summary = "RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)"
    first, second = sanitized(
        racecheck={"log": log(*races, summary=summary)}, hazard={"log": log(*example)}
    ).findings
    assert (first.kind, first.lines, second.lines) == ("race", (26, 33), (29, 33))
    assert first.message.startswith(
        "Race on shared[17]: line 26 writes it in thread (1,3,0) while line 33 reads it in "
        "thread (13,2,0)"
    )


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ({"log": log("Error: Device not supported."), "reply": CRASHED}, "Device not supported"),
        ({"log": log("Internal Sanitizer Error: No memory", summary="ERROR SUMMARY: 0 errors")},
         "No memory"),
        ({"log": log("A kind of fault that is new")}, "A kind of fault that is new"),
        ({"log": "", "printed": "It never attached"}, "It never attached"),
        ({"reply": None}, "did not check"),
        ({"status": 9}, "did not check"),
    ],
)  # fmt: skip
def test_a_tool_that_failed_is_neither_a_pass_nor_a_finding(sanitized, failure, words):
    outcome = sanitized(synccheck=failure)
    assert outcome.origin == "unmeasured" and "synccheck" in outcome.reason
    assert words in outcome.reason and "\n" not in outcome.reason


def test_a_crash_that_no_tool_explains_is_still_a_finding(sanitized):
    assert [finding.kind for finding in sanitized(memcheck={"reply": CRASHED}).findings] == [
        "crash"
    ]


def test_a_missing_program_is_named(claimed_gpu, monkeypatch, tmp_path):
    monkeypatch.setenv("GPULAB_SANITIZER", str(tmp_path / "absent"))
    outcome = obtain(hardware.sanitizer(Subject.of("naive", None, {})), lambda _: None)
    assert not outcome.passed and "Give the path of compute-sanitizer" in outcome.reason
