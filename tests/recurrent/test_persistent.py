"""The persistent kernel: how it is laid out, when it falls back, and what its checks reach."""

from dataclasses import replace
from itertools import product

import pytest

import gpulab
from gpulab import project
from gpulab.catalog.labs import LABS
from gpulab.catalog.recurrent import LSTM, RNN, Recurrence
from gpulab.catalog.recurrent_gpu import PERSISTENT
from gpulab.cells.solution import Solution, resolve
from gpulab.grading.extra_cases import long_cases
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds
from gpulab.measure.subject import Subject

VOLTA = replace(GENERIC, arch=70, multiprocessors=80, shared_per_block=96 * 1024)
HOPPER = replace(GENERIC, arch=90, multiprocessors=132, shared_per_block=227 * 1024)
TINY = replace(GENERIC, multiprocessors=2)
devices = pytest.mark.parametrize(
    "device", [TINY, GENERIC, VOLTA, HOPPER], ids=lambda device: str(device.multiprocessors)
)


def last_launch(problem, device, **options):
    plan = Subject.of(PERSISTENT.name, None, options).plan(problem, device)
    launch = plan.steps[-1]
    return launch, {name: int(value) for name, value in plan.sources[launch.source].defines}


@devices
def test_blocks_wait_only_in_a_cooperative_launch_that_fits(device):
    kernels = set()
    for B, H, G in product((1, 200), (1, 6, 128, 131, 256, 512, 1000, 2100), (RNN, LSTM)):
        launch, macros = last_launch(Recurrence(2, B, 3, H, G), device)
        kernels.add(launch.name)
        if launch.name == "recur":
            members, groups, _ = launch.grid
            assert launch.cooperative == (members > 1) and members == macros["MEMBERS"]
            assert members * groups <= device.multiprocessors
            assert launch.shared_mem <= device.shared_per_block
            # A block with no unit would send nothing, so nobody would wait for it to read.
            assert (members - 1) * macros["UNITS"] < H <= members * macros["UNITS"]
            assert 4 * macros["QUADS"] * macros["SLICES"] >= H
            assert macros["UNITS"] * macros["SEQUENCES"] <= launch.block[0]
    assert kernels == {"recur", "step"}


def test_it_falls_back_when_a_group_would_outnumber_the_sms():
    problem = Recurrence(5, 1, 3, 256, LSTM)
    assert last_launch(problem, replace(GENERIC, multiprocessors=8))[0].grid == (8, 1, 1)
    assert last_launch(problem, replace(GENERIC, multiprocessors=7))[0].name == "step"
    assert last_launch(problem, GENERIC, members=41)[0].name == "step"


@devices
def test_the_emulator_is_given_nothing_cooperative(device):
    for problem in [*PERSISTENT.emulated, *(case.problem for case in long_cases(PERSISTENT))]:
        launch, _ = last_launch(problem, device)
        assert launch.name == "recur" and not launch.cooperative


@pytest.mark.parametrize("device", [GENERIC, HOPPER], ids=["T4", "H100"])
def test_a_gpu_s_check_reaches_groups_rounds_and_the_fallback(device):
    cases = kinds.small_cases(Subject.of(PERSISTENT.name, None, {}))
    launches = [(case.problem, *last_launch(case.problem, device)) for case in cases]
    assert any(launch.name == "step" for _, launch, _ in launches)
    assert any(
        launch.cooperative and launch.grid[1] * macros["SEQUENCES"] < problem.B
        for problem, launch, macros in launches
    )


@pytest.fixture
def in_rounds(monkeypatch, no_gpu):
    """With one group, a block takes eight of these sequences at a time, and then three."""
    lab = replace(PERSISTENT, shapes=(Recurrence(3, 11, 5, 30, LSTM),), gpu_checks=())
    monkeypatch.setitem(LABS, lab.name, replace(lab, sizes=lambda *_: {"one": lab.shapes[0]}))


def test_a_block_takes_several_sequences_at_a_time_and_in_rounds(in_rounds):
    assert gpulab.check(PERSISTENT.name, groups=1).passed


def test_a_missing_barrier_is_found_with_no_gpu(in_rounds):
    text = (project.kernels_folder() / "rnn_persistent.cu").read_text()
    forward = resolve(PERSISTENT.name).forward
    broken = text.replace("__syncthreads();  // the sums are written", "//")
    forward.__globals__["persistent"] = gpulab.cuda(broken)
    result = gpulab.check(Solution(forward, PERSISTENT.name, is_reference=True), groups=1)
    assert "race" in {finding.kind for finding in result.findings}


@pytest.mark.gpu
@pytest.mark.parametrize("options", [{"members": 3}, {"members": 16, "groups": 2}], ids=str)
def test_other_splits_pass_on_a_gpu(options):
    result = gpulab.check(PERSISTENT.name, **options)
    assert result.passed and result._outcome.origin == "measured", result
