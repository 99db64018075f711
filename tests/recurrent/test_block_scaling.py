"""The study of a GPU's blocks, and the comparison of ten cases, from made-up records."""

import pytest

import gpulab
from gpulab import lesson
from gpulab.catalog.recurrent_gpu import PERSISTENT
from gpulab.machine.gpu import GENERIC
from gpulab.measure import block_scaling, session
from gpulab.measure.subject import Subject


def test_stored_points_become_curves(made_up_gpu):
    study = made_up_gpu[0]
    frame = study.to_frame().set_index(["case", "split", "blocks"])
    assert frame.loc[("LSTM 128×64", "batch", 32), "efficiency"] == pytest.approx(1)
    assert frame.loc[("LSTM 128×64", "units", 4), "speed-up"] == pytest.approx(2)
    assert frame.index.get_level_values("blocks").max() == 32  # of the GPU's 40 SMs
    assert "LSTM 1×64, nothing beats one block" in repr(study)
    assert "32.00× on 32 blocks (by batch)" in repr(study)
    assert "against GPU blocks" in study._repr_html_() and "stored measurement" in repr(study)


def test_each_point_launches_as_many_blocks_as_it_says(made_up_gpu):
    for outcome in made_up_gpu[0]._outcomes:
        subject, (_, many) = outcome.request.subject, outcome.request.cases(0)
        launch = subject.plan(many.problem, GENERIC).steps[-1]
        assert launch.grid == (subject.options["members"], subject.options["groups"], 1)


def test_ten_cases_get_a_row_each_and_a_geometric_mean(made_up_gpu):
    _, ours, cudnn = made_up_gpu
    lines = [line.split() for line in repr(gpulab.compare(cudnn, ours)).splitlines()]
    assert [line[-1] for line in lines[1:11]] == ["1.00×"] * 5 + ["4.00×"] * 5
    assert lines[11] == ["Geometric", "mean", "2.00×"]


@pytest.mark.nvrtc
def test_with_nothing_stored_it_stops_at_the_first_point(no_gpu, monkeypatch, tmp_path):
    monkeypatch.setattr(session.project, "data_folder", lambda: tmp_path)
    study = lesson.block_scaling(PERSISTENT.name)
    assert len(study._outcomes) == 1 and study.to_frame().empty and "not measured" in repr(study)


def test_another_lab_is_refused():
    with pytest.raises(gpulab.GpulabError, match="lab rnn-persistent"):
        block_scaling.measure(Subject.of("rnn-steps", None, {}), print)
