import numpy as np
import pytest

import gpulab
from gpulab.catalog.convolution import convolve
from gpulab.catalog.labs import COURSE_SUM, GIB, LABS, problem_from_json
from gpulab.cells.solution import references


def test_the_reference_against_a_worked_example_and_pytorch():
    import torch

    x, k = np.arange(9.0).reshape(1, 1, 3, 3), np.array([[[[1.0, 2], [0, -1]]]])
    assert convolve(x, k).tolist() == [[[[-2, 0], [4, 6]]]]
    generator = np.random.default_rng(0)
    x, k = generator.normal(size=(2, 3, 9, 7)), generator.normal(size=(4, 3, 5, 5))
    expected = torch.nn.functional.conv2d(torch.tensor(x), torch.tensor(k))
    np.testing.assert_allclose(convolve(x, k), expected, atol=1e-12)


def test_the_course_layers_bytes_and_operations():
    first, second = LABS["naive"].timed(10_000, 0).values()
    assert (first.bytes, second.bytes) == (2_286_881_200, 1_330_108_800)
    assert (first.flops, second.flops) == (26_136_000_000, 121_104_000_000)


def test_the_sum_shrinks_only_when_memory_is_short():
    sizes = [LABS["sum-scalar"].timed(0, memory)["sum"].n for memory in (8 * GIB, 2 * GIB)]
    assert sizes == [COURSE_SUM, COURSE_SUM // 4]


def test_every_lab_has_a_reference_and_survives_json():
    assert set(references()) == set(LABS) - {"convolution", "rounded"}
    for lab in LABS.values():
        for problem in (*lab.checks, *lab.timed(10, 16 * GIB).values()):
            assert problem_from_json(problem.to_json()) == problem


@pytest.mark.parametrize("lab", [name for name in references() if LABS[name].runs_on != "gpu"])
def test_the_cpu_references_pass(lab):
    assert gpulab.check(lab).passed


def test_a_misspelt_lab():
    with pytest.raises(gpulab.GpulabError, match="Did you mean 'naive'"):
        gpulab.check("cpu", lab="niave")
