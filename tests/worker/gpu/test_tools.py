"""Nsight Compute and compute-sanitizer themselves."""

import pytest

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


def sanitized(solution):
    installed(SANITIZER)
    return obtain(hardware.sanitizer(Subject.of(solution, None, {})), lambda _: None)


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


@pytest.mark.parametrize(
    ("case", "kind", "line", "array"),
    [
        ("missing_second_barrier", "race", 18, "tile["),
        ("halo_read_past_the_end", "out-of-bounds", 13, "x["),
    ],
)
def test_the_sanitizer_finds_faults_that_leave_the_output_right(shared, case, kind, line, array):
    outcome = sanitized(shared / "cases" / f"{case}.py")
    assert [finding.kind for finding in outcome.findings] == [kind], outcome.reason
    assert line in outcome.findings[0].lines and array in outcome.findings[0].message


def test_the_sanitizer_is_silent_on_a_reference():
    outcome = sanitized("unroll")
    assert outcome.passed, (outcome.reason, outcome.findings)
