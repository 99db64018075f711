import numpy as np
import pytest

import gpulab
from gpulab.errors import SolutionError
from gpulab.plan.arrays import view_of
from gpulab.plan.model import Buffer

SHAPE = (4, 3, 5, 6)
EVERYTHING = slice(None)


@pytest.fixture
def x():
    return gpulab.Array(0, Buffer("x", SHAPE, "float32", "input"))


def random_index(generator):
    def part(length):
        start, stop = sorted(generator.integers(-length, length + 2, 2).tolist())
        step = int(generator.choice([1, 1, 2, -1]))
        choices = [int(generator.integers(-length, length)), EVERYTHING, slice(start, stop, step)]
        return choices[generator.integers(3)]

    return tuple(part(length) for length in SHAPE[: generator.integers(1, 5)])


def test_views_agree_with_numpy(x):
    real, generator = np.zeros(SHAPE, np.float32), np.random.default_rng(0)
    indices = [random_index(generator) for _ in range(2_000)] + [(2,), (None, 1), (1, 2, None)]
    for index in indices:
        ours, theirs = x[index[0] if len(index) == 1 else index], real[(*index, ...)]
        assert ours.shape == theirs.shape, index
        if theirs.size:
            assert view_of(ours).contiguous == theirs.flags.c_contiguous, index
            assert view_of(ours).offset == theirs.ctypes.data - real.ctypes.data, index


def test_reshaping_keeps_the_place(x):
    view = x[1:3].reshape(2, -1)[1]
    assert (view.shape, view_of(view).offset) == ((90,), 2 * 90 * 4)
    assert x[..., 0].shape == (4, 3, 5) and x.T.shape == SHAPE[::-1]
    with pytest.raises(ValueError, match="cannot reshape x"):
        x.reshape(7, -1)
    with pytest.raises(IndexError, match="index 4 is outside x"):
        x[4]


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.sum(),
        lambda x: x * 2,
        lambda x: x @ x,
        lambda x: np.matmul(x, x),
        lambda x: np.asarray(x),
        lambda x: float(x[0, 0, 0, 0]),
        lambda x: x.astype("float16"),
        lambda x: x.__cuda_array_interface__,
    ],
)
def test_asking_for_values_is_explained(x, use):
    with pytest.raises(SolutionError, match="shape but no values"):
        use(x)
