"""Speed marks, from the made-up times of a mock GPU."""

import re
from contextlib import contextmanager
from dataclasses import replace

import pytest

from gpulab.grading import baseline, judging, replay
from gpulab.grading.job import Verdict
from gpulab.machine.gpu import GENERIC
from gpulab.worker.client import Reply

COURSE = """
[[milestone]]
labs = { naive = 0, shared = 0 }
speed = 10
[speed]
thresholds = [{ speed_up = 0.5, share = 0.5 }, { speed_up = 2, share = 1 }]
"""
MEDIAN = f'{COURSE}method = "median"'
BASELINES = {"Fast": 0.010, "Slow": 0.100}


def timed(job):
    gpu, ms = re.search(r"on (\w+) in (\d+)", job.cells.texts[0]).groups()
    return Verdict("passed", (), (), "", "gpu", gpu, int(ms) / 1000, BASELINES[gpu])


def submit(course, team, ms, gpu="Fast", **more):
    course.submit(team, course.cells("naive", ("// One", f"// on {gpu} in {ms}\n// One")), **more)


def speeds(course):
    return {team: row["Speed"] for team, row in course.rows().items()}


def test_thresholds_are_relative_to_each_gpu_s_baseline(course, mock_judge):
    mock_judge(timed, GENERIC)
    course.set_course(COURSE)
    for team, ms, gpu in [
        ("a", 5, "Fast"),
        ("b", 20, "Fast"),
        ("c", 21, "Fast"),
        ("d", 50, "Slow"),
    ]:
        submit(course, team, ms, gpu)
    course.submit("e")
    course.grade()
    assert speeds(course) == {"a": "10", "b": "5", "c": "0", "d": "10", "e": "0"}
    fast, slow = (course.out / "leaderboard.html").read_text().split("<h2>")[1:]
    places = [re.findall(r">(\d)</td><td>(\w)<", board) for board in (fast, slow)]
    assert places == [[("1", "a"), ("2", "b"), ("3", "c")], [("1", "d")]]

    course.grade("--aliases")
    alias = re.search(r"you are <b>(Team \w+)", course.of("a"))[1]
    board = (course.out / "leaderboard.html").read_text()
    assert alias in board and "<td>a<" not in board


def test_with_no_gpu_speed_is_open_and_a_gpu_fills_it_in_for_good(course, mock_judge):
    course.set_course(COURSE)
    submit(course, "a", 5)
    emulate = lambda job: Verdict("passed", ran_on="emulator")  # noqa: E731
    mock_judge(emulate)
    assert course.grade() == 0
    assert (speeds(course), course.rows()["a"]["Still open"]) == ({"a": "not measured"}, "10")
    assert "passed on the emulator only" in course.of("a")
    mock_judge(timed, GENERIC)
    course.grade()
    assert speeds(course) == {"a": "10"}
    slower = lambda job: replace(timed(job), seconds=1.0)  # noqa: E731
    for judge in (emulate, lambda job: Verdict("failed", ran_on="emulator"), slower):
        mock_judge(judge)
        course.grade("--regrade")
        assert speeds(course) == {"a": "10"}


def test_the_class_median_is_fixed_once_and_is_of_one_gpu(course, mock_judge):
    mock_judge(timed, GENERIC)
    course.set_course(MEDIAN)
    for team, ms in zip("abcde", (10, 10, 20, 30, 30), strict=True):  # the deviation is 10
        submit(course, team, ms)
    submit(course, "f", 1, "Slow")
    course.grade()
    first = {"a": "8.75", "b": "8.75", "c": "7.5", "d": "6.25", "e": "6.25"}
    assert speeds(course) == first | {"f": "awaiting the class"}

    submit(course, "e2", 10, ids=["e"], day=2)
    course.grade("--regrade")
    assert speeds(course) == first | {"e": "8.75", "f": "awaiting the class"}
    course.grade("--new-median")
    assert speeds(course)["a"] == "7.5"


@pytest.mark.parametrize(("control", "seconds"), [([1, 1, 1], 0.004), ([1, 2, 2], None)])
def test_a_gpu_is_used_by_one_job_at_a_time_and_a_disturbed_time_is_dropped(
    job_of, monkeypatch, control, seconds
):
    asked, held = [], []

    @contextmanager
    def sole_use():
        held.append(True)
        yield
        held.pop()

    def ask(self, request):
        asked.append((request["job"], bool(held), sum(c["timed"] for c in request["cases"])))
        return Reply({"control": control, "cases": [{}, *[{"seconds": [0.001, 0.002, 9]}] * 2]})

    monkeypatch.setattr(replay, "sole_use", sole_use)
    monkeypatch.setattr(replay.ConfinedWorker, "ask", ask)
    monkeypatch.setattr(baseline, "_measured", lambda *_: 0.008 * len(held))
    monkeypatch.setattr(judging, "own_gpu", lambda: replace(GENERIC, name="Mock"))
    verdict = judging.judge(job_of("naive", baseline="cudnn"))
    assert asked == [("emulate", False, 0), ("evaluate", True, 2)]
    assert (verdict.status, verdict.machine, verdict.seconds) == ("passed", "Mock", seconds)
    assert verdict.speed_up == (seconds and 2)
