"""What conv2d computes."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gpulab
from gpulab.catalog.convolution import Convolution
from gpulab.network.architecture import FALL_2019, NETWORKS

LAYER_2 = Convolution.of(FALL_2019.layers[1], 1)
ON_TENSOR_CORES = Convolution(B=3, C=6, M=8, H=7, W=21, K=3)
ON_WARPGROUPS = Convolution(B=3, C=8, M=24, H=9, W=21, K=3)  # on Hopper
IN_REGISTERS = Convolution(B=3, C=1, M=3, H=6, W=8, K=3)
IN_GENERAL = Convolution(B=3, C=2, M=5, H=12, W=13, K=11)
EACH_KERNEL = pytest.mark.parametrize(
    "problem",
    [ON_TENSOR_CORES, ON_WARPGROUPS, IN_REGISTERS, IN_GENERAL],
    ids=["split", "warpgroup", "tuned", "general"],
)


def inputs(problem):
    chance = np.random.default_rng(0)
    return [chance.standard_normal(b.shape, "float32") for b in problem.buffers()[1:]]


def exact(x, k):
    windows = sliding_window_view(x.astype("float64"), k.shape[2:], axis=(2, 3))
    with np.errstate(invalid="ignore"):
        return np.einsum("bchwpq,mcpq->bmhw", windows, k.astype("float64"))


def error(y, x, k):
    expected = exact(x, k)
    assert (y.shape, y.dtype) == (expected.shape, "float32")
    return np.linalg.norm(y - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("network", NETWORKS)
def test_the_second_layer_of_each_network_has_float32_s_accuracy(target, network):
    x, k = inputs(Convolution.of(NETWORKS[network].layers[1], 1))
    assert error(target.conv2d(x, k), x, k) <= 1e-6
    x, k = np.abs(x), np.abs(k)  # now every cut that a tensor core makes is in one direction
    assert error(target.conv2d(x, k), x, k) <= 1e-6


@pytest.mark.parametrize(("of_x", "of_k"), [(1e-6, 1), (1e6, 1), (1, 1e-6), (1e6, 1e6)])
def test_the_size_of_the_operands_does_not_matter(target, of_x, of_k):
    x, k = inputs(LAYER_2)
    x, k = x * np.float32(of_x), k * np.float32(of_k)
    assert error(target.conv2d(x, k), x, k) <= 1e-6


def test_fp16_rounds_the_operands_and_nothing_else(target):
    x, k = inputs(LAYER_2)
    y = target.conv2d(x, k, "fp16")
    assert 1e-4 < error(y, x, k) <= 1e-3
    assert error(y, x.astype("float16"), k.astype("float16")) <= 1e-6


@EACH_KERNEL
def test_each_image_and_each_map_keeps_its_own_accuracy(target, problem):
    x, k = inputs(problem)
    x *= np.float32([1e-25, 1e-9, 1e25])[:, None, None, None]
    k[1] *= 1e-8
    k[2] *= 1e8
    y = target.conv2d(x, k)
    for b, m in np.ndindex(3, 3):
        assert error(y[b : b + 1, m : m + 1], x[b : b + 1], k[m : m + 1]) <= 1e-6


@pytest.mark.parametrize(("H", "W", "K"), [(5, 34, 3), (7, 20, 4), (14, 19, 3), (15, 23, 5)])
def test_warpgroups_take_any_height_and_image_after_image(target, H, W, K):
    x, k = inputs(Convolution(B=7 if target.is_emulated else 700, C=8, M=24, H=H, W=W, K=K))
    # Summed directly, between images that are not. A first row is loaded with the image before.
    x[1, 0, -1, -1] = x[2, 0, 0, 0] = x[-2, 0, 0, 0] = 1e30
    y = target.conv2d(x, k)
    assert max(error(y[b : b + 1], x[b : b + 1], k) for b in range(len(x))) <= 1e-6


@pytest.mark.parametrize("problem", [ON_TENSOR_CORES, ON_WARPGROUPS], ids=["split", "warpgroup"])
def test_an_outlier_leaves_the_rest_of_its_image_accurate(target, problem):
    x, k = inputs(problem)
    x[:, 0, 0, 0] = 1e8
    assert error(target.conv2d(x, k)[:, :, 1:], x[:, :, 1:], k) <= 1e-6


@pytest.mark.parametrize(
    ("problem", "outlier"),
    [(ON_TENSOR_CORES, 1e8), (ON_WARPGROUPS, 1e6)],
    ids=["split", "warpgroup"],
)
@pytest.mark.parametrize("column", [8, 9])
def test_an_outlier_leaves_the_windows_beside_it_accurate(target, problem, outlier, column):
    x, k = inputs(problem)
    x[:, 0, 4, column] = outlier
    y, last = target.conv2d(x, k), column - problem.K + 1
    assert error(y[..., :last], x[..., :column], k) <= 1e-6
    assert error(y[..., column + 1 :], x[..., column + 1 :], k) <= 1e-6


@EACH_KERNEL
@pytest.mark.parametrize("spoilt", ["x", "k"])
def test_nan_and_infinity_reach_just_the_outputs_of_a_direct_sum(target, problem, spoilt):
    x, k = inputs(problem)
    x[2] = 0
    array = x if spoilt == "x" else k
    array[0, 0, 0, 0], array[1, 0, -1, -1], array[1, 0, 0, 0] = np.nan, np.inf, -np.inf
    np.testing.assert_allclose(target.conv2d(x, k), exact(x, k), atol=1e-4)


def test_a_long_sum_stays_accurate(target):
    x, k = inputs(Convolution(B=1, C=4_000, M=3, H=4, W=4, K=3))
    assert error(target.conv2d(x, k), x, k) <= 1e-6


def test_views_may_be_strided_or_unaligned_and_are_left_as_they_were(target):
    x, k = inputs(IN_REGISTERS)
    shifted = target.put(np.append(np.float32(7), x))[1:].reshape(x.shape)
    every_other = target.put(x.repeat(2, axis=3))[..., ::2]
    transposed = target.put(k.swapaxes(2, 3).copy()).swapaxes(2, 3)
    for view in (shifted, every_other):
        y = gpulab.conv2d(view, transposed)
        assert type(y) is type(view) and error(target.get(y), x, k) <= 1e-6
        assert (target.get(view) == x).all()


def test_no_images_or_no_maps_give_an_empty_result(target):
    x, k = inputs(IN_REGISTERS)
    assert target.conv2d(x[:0], k).shape == (0, 3, 4, 6)
    assert target.conv2d(x, k[:0]).shape == (3, 0, 4, 6)


def test_gradients_are_pytorch_s(target):
    torch = pytest.importorskip("torch")
    arrays = [target.put(array) for array in inputs(IN_REGISTERS)]
    if not isinstance(arrays[0], torch.Tensor):
        pytest.skip("CuPy has no gradients")
    arrays = [array.requires_grad_() for array in arrays]
    ours, theirs = (
        torch.autograd.grad(conv2d(*arrays).square().sum(), arrays)
        for conv2d in (gpulab.conv2d, torch.nn.functional.conv2d)
    )
    torch.testing.assert_close(ours, theirs, atol=0.1, rtol=1e-2)  # theirs may be in TF32
