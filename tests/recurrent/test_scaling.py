"""The scaling study: measuring it, fitting it, and showing stored ones. The records are made up."""

import base64
import math
import re
from dataclasses import replace

import pytest

import gpulab
from gpulab import lesson
from gpulab.catalog.recurrent import LSTM, Recurrence
from gpulab.cli import main
from gpulab.display.scaling.projection import too_hopeful
from gpulab.errors import UnavailableError
from gpulab.machine import cpu
from gpulab.measure import scaling
from gpulab.measure.request import Traced
from gpulab.measure.scaling import Curve, processor_counts
from gpulab.measure.scaling_model import fit
from gpulab.measure.subject import Subject
from gpulab.store.folder import Store
from gpulab.store.record import Record
from gpulab.submission import printing

SERIAL, SYNC, STEPS = 0.03, 2e-6, 100


def modelled(processors, pieces, sync=SYNC):
    share = math.ceil(pieces / processors) / pieces
    return 0.01 * (SERIAL + (1 - SERIAL) * share) + STEPS * sync * math.log2(processors)


def curve(cores, split="units", pieces=16, seconds=modelled):
    times = {p: seconds(p, pieces) for p in processor_counts(cores)}
    return Curve("case", "threads", split, STEPS, pieces, times, {})


def save_made_up(folder, cores):
    processor = replace(cpu.processor(), name="Made-up processor", cores=cores)
    for means in scaling.MEANS:
        request = scaling.request(Subject.of("rnn-panels", None, {}), means)
        traced = Traced(request, None, (processor, 2**34))
        points = [
            {"case": case.label, "steps": STEPS, "split": split, "pieces": pieces}
            | {"processors": p, "seconds": [modelled(p, pieces, sync)], "sync": sync}
            for case in traced.cases
            for split, pieces, sync in (("batch", case.problem.B, 0.0), ("units", 16, SYNC))
            for p in processor_counts(cores)
        ]
        where = ("2020-01-02T00:00:00+00:00", None, processor, {})
        record = Record(traced.key, "scaling", "", *where, traced.identity, {"points": points}, ())
        path = Store(folder).save(record)
    return path


@pytest.fixture(autouse=True)
def shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(scaling, "shipped_folder", lambda: tmp_path / "shipped")
    monkeypatch.setattr(cpu, "cores", lambda: 2)
    return tmp_path / "shipped"


@pytest.fixture
def only_stored(monkeypatch):
    monkeypatch.setenv("GPULAB_MEASURE", "none")


def test_the_counts_of_processors():
    assert [processor_counts(n) for n in (1, 2, 7)] == [[1], [1, 2], [1, 2, 3, 4, 6, 7]]
    assert processor_counts(16) == [1, 2, 3, 4, 6, 8, 12, 16]


@pytest.mark.parametrize("cores", [4, 16])
def test_a_fit_recovers_the_parameters(cores):
    model = fit(curve(cores)).model
    assert (model.serial, model.sync) == pytest.approx((SERIAL, SYNC))
    assert model.seconds(128) == pytest.approx(modelled(128, 16))


def test_parameters_stay_possible_when_the_speed_up_is_a_little_superlinear():
    model = fit(curve(8, pieces=240, seconds=lambda p, _: p**-1.03)).model
    assert (model.serial, model.sync) == (0, 0)


@pytest.mark.parametrize(
    ("unfit", "reason"),
    [
        (curve(1), "1 point cannot support two"),
        (curve(2), "2 points cannot support two parameters"),
        (curve(3), "needs 4 cores"),
        (curve(2, "batch"), "needs 3 cores"),
        (curve(16, "batch", pieces=1), "only one piece"),
        (curve(16, seconds=lambda p, _: p**-1.5), "does not describe"),
    ],
)
def test_nothing_is_fitted_that_the_data_do_not_support(unfit, reason):
    assert reason in fit(unfit)


def test_a_fit_that_misses_its_last_point_is_said_to_be_too_hopeful():
    slow_at_the_end = curve(16, seconds=lambda p, pieces: modelled(p, pieces) * (1 + (p == 16) / 2))
    assert "too high" in too_hopeful([fit(slow_at_the_end)])
    assert not too_hopeful([fit(curve(16))])


def test_the_largest_stored_machine_is_shown_and_labelled(only_stored, shipped, store_folder):
    save_made_up(store_folder, 2)
    assert lesson.scaling("rnn-panels").to_frame().empty
    save_made_up(store_folder, 8)
    assert "your stored measurement of this code" in repr(lesson.scaling("rnn-panels"))
    ranks = save_made_up(shipped, 16)
    study = lesson.scaling("rnn-panels")
    assert "recording of the same code, Made-up processor (16 cores), 2020-01-02" in repr(study)
    assert set(study.to_frame()["means"]) == {"threads", "ranks"}
    projection = repr(study.projection())
    assert "a projection, not a measurement" in projection
    assert f"{modelled(1, 16) / modelled(128, 16):.1f} (" in projection
    ranks.write_text("{")
    assert f"{ranks} is truncated" in repr(lesson.scaling("rnn-panels"))


def test_other_code_is_not_shown_a_stored_study(only_stored, shipped, panels):
    save_made_up(shipped, 16)
    assert not lesson.scaling(panels()).to_frame().empty
    assert lesson.scaling(panels(("ROWS_AHEAD = 48", "ROWS_AHEAD = 1"))).to_frame().empty


def test_beside_other_code_s_own_curves_the_reference_s_are_named_as_such(
    shipped, panels, monkeypatch
):
    monkeypatch.setattr(scaling, "STUDIED", (Recurrence(4, 3, 5, 37, LSTM),))
    save_made_up(shipped, 16)
    study = lesson.scaling(panels(("ROWS_AHEAD = 48", "ROWS_AHEAD = 1")))
    label = "The reference solution, not your code: Made-up processor, 16 cores"
    assert all(label in repr(page) for page in (study, study.departures(), study.projection()))
    assert "same code" not in repr(study) and "Your curves end at 2" in repr(study)
    monkeypatch.setattr("gpulab.display.scaling.study.poster", lambda machine, *_: machine)
    assert study.poster(None, None, title="", findings="").most == 2


def test_an_edit_outdates_the_shipped_study(shipped, monkeypatch):
    assert not scaling.is_shipped_study_current()
    save_made_up(shipped, 16)
    assert scaling.is_shipped_study_current()
    monkeypatch.setattr(scaling, "TIMERS", scaling.TIMERS[1:])
    assert not scaling.is_shipped_study_current()


def test_another_lab_is_refused():
    with pytest.raises(gpulab.GpulabError, match="takes a solution to lab rnn-panels"):
        lesson.scaling("rnn-batch")


def test_the_fullest_poster_prints_on_one_page(
    made_up_gpu, only_stored, shipped, tmp_path, monkeypatch
):
    save_made_up(shipped, 16)
    timed = gpulab.benchmark("rnn-panels")
    rows = [
        {"label": label, "description": label, "problem": {}, "seconds": [1.0], "setting": ""}
        | {"bytes": 1, "flops": 1, "steps": 1, "error": 0.0}
        for label in timed._outcome.request.subject.lab.timed(0, 2**34)
    ]
    study = lesson.scaling("rnn-panels")
    record = study._machines[0].outcomes[0].record
    timed._outcome = replace(timed._outcome, origin="stored", record=record, result={"cases": rows})
    words = {"title": "<Wide> Words " * 9, "findings": "Many words. " * 99}
    page = study.poster(timed, timed, on_gpu=made_up_gpu, **words)
    assert "LSTM, GPU, against cuDNN" in repr(page) and "kernel on the generic" in repr(page)
    assert "not a measurement" in repr(page) and "`findings` is cut to 500" in repr(page)
    document = base64.b64decode(re.search(r'base64,([^"]+)">poster', page._repr_html_())[1])
    assert b"&lt;Wide&gt;" in document and b"1.00\xc3\x97" in document
    try:
        browser = printing.find_browser()
    except UnavailableError as error:
        pytest.skip(str(error))
    monkeypatch.setattr(printing, "joined", lambda *_: document.decode())  # on US Letter
    pdf = printing.print_report(browser, {}, ["poster.html"], tmp_path)
    assert len(re.findall(rb"/Type\s*/Page\b", pdf)) == 1


def test_the_command_measures_both_means_and_saves_them(monkeypatch, shipped, capsys):
    pytest.importorskip("mpi4py")
    monkeypatch.setattr(scaling, "STUDIED", (Recurrence(4, 3, 5, 37, LSTM),))
    assert main(["scale", "rnn-panels", "--out", str(shipped)]) == 0
    printed = capsys.readouterr().out
    assert "MPI, by units" in printed and "Nothing is fitted" in printed
    monkeypatch.setenv("GPULAB_MEASURE", "none")
    monkeypatch.setattr(cpu, "cores", lambda: 1)
    frame = lesson.scaling("rnn-panels").to_frame()
    ranks = frame[frame["means"] == "ranks"]
    assert sorted(ranks["processors"]) == [1, 1, 2, 2] and (frame["median"] > 0).all()
    assert list(ranks["sync"] > 0) == list(ranks["split"] == "units")
