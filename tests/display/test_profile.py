"""Profiles without counters, from the shipped traces."""

import base64
import json
import re
from itertools import pairwise

import pytest

from gpulab.display.profile import Profile
from gpulab.errors import UsageError
from gpulab.measure import hardware, kinds
from gpulab.measure.engine import obtain
from gpulab.measure.outcome import Outcome
from gpulab.measure.subject import Subject

pytestmark = pytest.mark.usefixtures("no_gpu")


def answer(request):
    return obtain(request, lambda _: None)


def traced(name, images=None, whole_program=False):
    return answer(kinds.profile(Subject.of(name, None, {}), images, whole_program))


def refused(trace):
    return Outcome(hardware.counters(trace.request.subject, None), "unmeasured", reason="Refused.")


def test_the_trace_alone_shows_that_launches_bound_the_unrolling_and_no_other():
    trace = traced("unroll")
    profile = Profile(trace, refused(trace))
    assert [row["bound"] for row in profile._json()["verdicts"]] == ["launches"] * 2
    text = repr(profile)
    assert text.index("bound by launches") < text.index("No hardware counters. Refused.")
    assert profile.passed and profile.to_frame("counters").empty
    trace = traced("batched")
    assert Profile(trace, refused(trace))._json()["verdicts"] == []


@pytest.mark.parametrize("images", [None, 3], ids=["traced", "not traced"])
def test_counts_stand_in_after_the_reason(images):
    trace = traced("naive", images)
    profile = Profile(trace, refused(trace), answer(kinds.counts(trace.request.subject)))
    text = repr(profile)
    assert text.index("Refused.") < text.index("the emulator's counts")
    assert profile.passed == (images is None) and profile._json()["counts"]["kernels"]


@pytest.mark.parametrize(("name", "whole_program"), [("unroll", False), ("naive", True)])
def test_the_page_carries_a_perfetto_trace_of_every_call(name, whole_program, tmp_path):
    trace = traced(name, whole_program=whole_program)
    profile = Profile(trace)
    (file,) = profile._save(tmp_path)
    link = re.search(f'download="{file.name}" href="data:.*?,(.*?)"', profile._repr_html_())
    assert base64.b64decode(link[1]) == file.read_bytes()
    bars = [event for event in json.loads(file.read_text())["traceEvents"] if event["ph"] == "X"]
    first = [bar for bar in bars if bar["pid"] == 1]
    stored = trace.result["timelines"][0]
    assert sum(bar["args"]["calls"] for bar in first) == sum(bar[4] for bar in stored["bars"])
    assert max(bar["ts"] + bar["dur"] for bar in first) == pytest.approx(stored["span"] * 1e6)
    for one, other in pairwise(sorted(bars, key=lambda bar: (bar["tid"], bar["ts"]))):
        assert one["tid"] != other["tid"] or one["ts"] + one["dur"] <= other["ts"] + 1e-6


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Cannot write"):
        Profile(traced("naive"))._save(tmp_path / "file")
