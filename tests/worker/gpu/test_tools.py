"""Nsight Compute and compute-sanitizer themselves."""

import pytest

import gpulab
from gpulab.display.result import EMULATED
from gpulab.errors import UnavailableError
from gpulab.measure import hardware
from gpulab.measure.engine import obtain
from gpulab.measure.subject import Subject
from gpulab.worker.nvidia_tools.programs import NSIGHT, SANITIZER

pytestmark = pytest.mark.gpu


def installed(tool):
    try:
        tool.find()
    except UnavailableError as error:
        pytest.skip(str(error))


def test_counters_find_the_naive_kernel_s_loads():
    installed(NSIGHT)
    outcome = obtain(hardware.counters(Subject.of("naive", None, {}), 100), lambda _: None)
    if "cannot read the counters" in outcome.reason:
        pytest.skip(outcome.reason)
    assert outcome.passed, outcome.reason
    assert [kernel["case"] for kernel in outcome.result["kernels"]] == ["layer 1", "layer 2"]
    for kernel in outcome.result["kernels"]:
        assert {row["line"] for row in kernel["lines"] if row["sectors"]} == {18, 19}
        assert kernel["samples"] > 0 and 0 < kernel["occupancy"] <= 1
        assert kernel["memories"]["l1"] > kernel["memories"]["dram"]
    assert outcome.file.with_suffix(".ncu-rep").stat().st_size > 0


def test_the_sanitizer_finds_a_stray_read_and_a_race(shared, tmp_path, monkeypatch):
    installed(SANITIZER)
    monkeypatch.setenv("GPULAB_EMULATOR", "off")  # or its findings would end the check
    halo = (shared / "cases" / "halo_read_past_the_end.py").read_text()
    (tmp_path / "both.py").write_text(halo.replace("__syncthreads();  // used", ""))
    result = gpulab.check(tmp_path / "both.py", sanitize=True)
    found = [(finding.kind, finding.lines) for finding in result.findings]
    assert found == [("out-of-bounds", (13,)), ("race", (13, 18))], result
    assert "reads x[" in result.findings[0].message and "on tile[" in result.findings[1].message
    assert EMULATED not in repr(result)


def test_the_sanitizer_is_silent_on_a_reference():
    installed(SANITIZER)
    outcome = obtain(hardware.sanitizer(Subject.of("unroll", None, {})), lambda _: None)
    assert outcome.passed and outcome.origin == "measured", (outcome.reason, outcome.findings)
