import numpy as np
import pytest

import gpulab
from gpulab.library.frameworks import PyTorch

torch = pytest.importorskip("torch")
X, K = torch.zeros(2, 3, 8, 8), torch.zeros(4, 3, 5, 5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((X.double(), K), "dtype float32, at either precision, but x is torch.float64"),
        ((X, K.half(), "fp16"), "but k is torch.float16. Pass k.float()"),
        ((X[0], K), "x with 4 dimensions.*pass x\\[None\\]"),
        ((X, K[0, 0]), "k with 4 dimensions"),
        ((X, K), "x is on the device cpu. Pass x.cuda()"),
        ((X.to("meta"), K), "x is on the device meta"),
        ((np.zeros((2, 3, 8, 8), "float32"), K), "x is a numpy.ndarray"),
        ((X, [1.0]), "k is a list"),
        ((X.to_sparse(), K), "x.to_dense()"),
        ((X, K[:, :2]), "channels in k as in x, but x has 3 and k has 2"),
        ((X, K[..., :3]), "square filters, but those of k are 5 × 3"),
        ((X[..., :4], K), "a filter must fit in an image"),
        ((X[:, :0], K[:, :0]), "at least one weight"),
        ((X, K, "tf32"), 'precision="fp32" or "fp16", not \'tf32\''),
        ((None, K.clone().requires_grad_()), "x is a NoneType"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(arguments, words):
    with pytest.raises(gpulab.GpulabError, match=words):
        gpulab.conv2d(*arguments)


def test_two_gpus_are_refused(monkeypatch):
    monkeypatch.setattr(PyTorch, "gpu_of", lambda self, array: int(array is K))
    with pytest.raises(gpulab.GpulabError, match="x is on GPU 0 and k on GPU 1"):
        gpulab.conv2d(X, K)


def test_a_handout_says_at_once_that_it_has_none(monkeypatch):
    monkeypatch.setattr("gpulab.library.convolution.in_handout", lambda: True)
    with pytest.raises(gpulab.GpulabError, match="a handout has none"):
        gpulab.conv2d(X.numpy(), K.numpy())


def test_the_solution_s_precision_is_in_its_name():
    with pytest.raises(gpulab.GpulabError, match="conv2d-fp16"):
        gpulab.benchmark("conv2d", precision="fp16")
