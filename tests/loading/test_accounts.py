import pytest

import gpulab
from gpulab.display.training_runs import Run
from gpulab.display.training_studies import knee
from gpulab.loading.accounts import EpochLog, settle
from gpulab.loading.stopwatch import Span, recording


def test_the_chapter_s_worked_example_with_some_work_up_front():
    loads = [Span(1, worker, 0, at, at + 30, 25) for worker in (2, 3) for at in (0, 30)]
    waits, steps = [(0, 30), (50, 60)], [(30, 40), (40, 50), (60, 70), (70, 80)]
    spans = [Span(0, 1, 0, -4, -1, 1), *loads]
    run = Run("", settle((-5, 0), 0.0, [EpochLog(0, 1.0, 80, waits, steps)], spans, own=1))
    assert (run["wall"], run.waiting, run.compute) == (85, 45, 40)
    assert (run["read"], run["decode"], run["on_core"], run["anyone_loading"]) == (3, 120, 101, 63)
    assert (run["up_front"]["read"], run.each_epoch("read")) == (3, [0])
    assert run["timeline"]["loaders"] == [{"worker": True, "bars": [(0, 60)]}] * 2


def test_work_that_crosses_the_end_of_an_epoch_is_counted_once():
    epochs = [EpochLog(0, None, 10), EpochLog(10, None, 20)]
    run = Run("", settle((0, 0), None, epochs, [Span(1, 2, 0, 7, 12, 5)], own=1))
    assert (run.each_epoch("decode"), run["decode"]) == ([3, 2], 5)


def test_the_knee_of_the_course_s_own_sweep_and_of_a_flat_one():
    assert knee(dict(enumerate([1512, 1436, 878, 453, 307, 238, 251, 263, 241]))) == 5
    assert knee({0: 10, 1: 5.2, 2: 5.1, 4: 5.0}) == 1


def test_the_stopwatch_refuses_to_count_twice(tmp_path):
    with recording(tmp_path / "log") as spans:
        refused = pytest.raises(gpulab.GpulabError, match="inside another")
        with refused, gpulab.stopwatch("read"), gpulab.stopwatch("decode"):
            pass
        with gpulab.stopwatch("decode"):
            pass
    assert [span.stage for span in spans] == [0, 1]
    with pytest.raises(gpulab.GpulabError, match="no stage 'io'"), gpulab.stopwatch("io"):
        pass
