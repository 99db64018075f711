import numpy as np
import torch

from gpulab.network.torch_model import build_model, weights_of
from gpulab.network.weights import Weights


def test_hooks_see_each_convolution_alone(small_arrays):
    model = build_model(Weights(**small_arrays))
    seen = []
    for layer in (model.conv1, model.conv2):
        assert isinstance(layer, torch.nn.Conv2d)
        layer.register_forward_hook(lambda _, x, y: seen.append((x[0].shape, y.shape)))
    scores = model(torch.ones(3, 1, 12, 12))
    assert seen == [((3, 1, 12, 12), (3, 2, 10, 10)), ((3, 2, 5, 5), (3, 4, 3, 3))]
    assert (scores.shape, scores.dtype, model.training) == ((3, 10), torch.float32, False)


def test_the_model_holds_its_own_copy_of_the_weights(small_arrays):
    weights = Weights(**small_arrays)
    model = build_model(weights)
    assert weights_of(model).digest == weights.digest
    model.conv1.weight.detach().zero_()
    assert np.all(weights.conv1 != 0)
