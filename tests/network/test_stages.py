from pathlib import Path

import numpy as np
import pytest
import torch

from gpulab.network.architecture import FALL_2019, Network
from gpulab.network.dataset import enlarge, load_test_set
from gpulab.network.stages import activate_and_pool, classify
from gpulab.network.torch_model import build_model
from gpulab.network.weights import Weights, load_weights

COURSE_WEIGHTS = Path("../shared/data/ece408-spring2019.npz")
REPOSITORY = Path(__file__).resolve().parents[2]


def convolve(x, k):
    return torch.conv2d(torch.from_numpy(x), torch.from_numpy(k)).numpy()


def predict(x, weights):
    x2 = activate_and_pool(np, convolve(x, weights.conv1))
    return classify(np, convolve(x2, weights.conv2), weights)


def correct_on_test_set(weights):
    images, labels = load_test_set()
    batches = np.split(enlarge(images, weights.network.side)[:, None], 100)
    return np.concatenate([predict(x.astype(np.float32), weights) for x in batches]) == labels


@pytest.mark.parametrize("size", [(6, 6), (7, 4), (4, 9)])
def test_pooling_first_equals_the_course_order(size):
    y1 = np.random.default_rng(0).standard_normal((3, 2, *size), np.float32)
    before = y1.copy()
    x2 = activate_and_pool(np, y1)
    expected = torch.nn.functional.max_pool2d(torch.tensor(before).tanh(), 2).numpy()
    np.testing.assert_allclose(x2, expected, atol=1e-6, strict=True)
    assert x2.flags.c_contiguous
    np.testing.assert_array_equal(y1, before)


def test_the_stages_and_the_pytorch_model_agree(small_arrays):
    weights = Weights(**small_arrays)
    random = np.random.default_rng(0)
    brightness = random.normal(0, 1, (50, 1, 1, 1))  # or all the images would pool alike
    x = random.normal(brightness, 0.3, (50, 1, 12, 12)).astype(np.float32)
    expected = build_model(weights)(torch.from_numpy(x)).argmax(1).tolist()
    assert len(set(expected)) > 1
    assert predict(x, weights).tolist() == expected


def test_the_course_weights_give_the_published_accuracies():
    if not (REPOSITORY / COURSE_WEIGHTS).exists():
        pytest.skip(f"{COURSE_WEIGHTS} is absent: ECE408's weights have no licence to be shipped")
    weights = load_weights(REPOSITORY / COURSE_WEIGHTS)
    assert weights.network == Network(side=48, K=5, maps=(6, 16))
    correct = correct_on_test_set(weights)
    accuracies = [correct[:images].mean() for images in (100, 1000, 10_000)]
    assert accuracies == pytest.approx([0.84, 0.852, 0.8397], abs=0.0002)


def test_the_shipped_weights_have_their_stated_accuracy():
    weights = load_weights()
    assert weights.network == FALL_2019
    assert correct_on_test_set(weights).mean() == pytest.approx(0.8869, abs=0.0002)
