import numpy as np
import pytest

import gpulab
from gpulab import lesson
from gpulab.coursework.course_file import GPU_CONVOLUTIONS
from gpulab.display.number_formats import halves, with_bits


def test_the_formats_round_as_the_hardware_s_do():
    values = np.random.default_rng(0).uniform(0.1, 9, 1_000).astype("float32").astype("float64")
    assert (with_bits(values, 11)[0] == values.astype("float16")).all()
    for factor in (2.0**-40, 1, 2.0**40):
        high, low = halves(values * factor, 2, scaled=True)
        assert (np.abs(high + low - values * factor) <= 2.0**-22 * values * factor).all()


def test_scaling_and_splitting_each_cure_their_own_error():
    errors = lesson.number_formats().to_frame().set_index("format")
    small, plain, large = errors.loc["Two halves"]
    assert small > 1e-2 and plain < 2e-7 and np.isnan(large)
    assert errors.loc["Two halves, scaled"].max() < 2e-7
    assert errors.loc[["TF32", "fp16, scaled"]].stack().between(2e-4, 4e-4).all()


@pytest.fixture
def recorded(no_gpu):
    found = gpulab.benchmark("cudnn")
    if not (found.passed and lesson.floor().passed):
        pytest.skip("the recordings are outdated")
    return found


def test_a_floor_is_compared_image_for_image(recorded):
    floors = lesson.floor(), lesson.floor(memory_only=True)
    table = gpulab.compare(recorded, *floors).to_frame()
    assert table["images"].tolist() == [10_000] * 3
    assert table["speed-up"].tolist() == pytest.approx(recorded.seconds / table["total"])
    assert floors[1].seconds < floors[0].seconds < recorded.seconds


def test_a_version_with_no_time_is_named_and_not_plotted(recorded):
    shown = lesson.error_against_time(recorded, gpulab.benchmark("cudnn-tf32", images=3))
    assert shown.to_frame()["version"].tolist() == ["cuDNN"]
    assert "No point for cuDNN in TF32" in repr(shown) and "<svg" in shown._repr_html_()


def test_lower_precision_earns_no_marks_for_speed():
    assert "split" in GPU_CONVOLUTIONS and "half" not in GPU_CONVOLUTIONS
