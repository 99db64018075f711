"""What only a GPU can show: huge arrays, streams and threads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import gpulab
from gpulab.api import with_progress
from gpulab.catalog.convolution import Convolution, RoundedConvolution, convolve
from gpulab.catalog.fusion import Inference
from gpulab.measure import hardware, session
from gpulab.measure.request import Case
from gpulab.measure.subject import Subject

pytestmark = pytest.mark.gpu
SMALL = {  # between them, every kernel of chapters 9 to 11 and of conv2d
    "conv2d": [
        Convolution(B=1, C=12, M=24, H=33, W=33, K=5),  # on Hopper, conv_warpgroup
        Convolution(B=300, C=8, M=24, H=5, W=19, K=3),  # the same, with two images to a block
        Convolution(B=1, C=6, M=16, H=22, W=22, K=5),  # conv_split
        Convolution(B=2, C=1, M=3, H=6, W=8, K=3),  # conv_pixels
        Convolution(B=2, C=3, M=20, H=5, W=5, K=2),  # conv_rows
        Convolution(B=2, C=2, M=5, H=12, W=13, K=11),  # conv_general
    ],
    "conv2d-fp16": [RoundedConvolution(B=1, C=12, M=24, H=33, W=33, K=5)],
    "half": [RoundedConvolution(B=2, C=3, M=9, H=7, W=9, K=3)],
    "streamed": [Inference(B=9, side=10, K=3, M1=2, M2=8)],
    **dict.fromkeys(("tree", "atomic"), [Convolution(B=2, C=5, M=2, H=9, W=9, K=3)]),
}


def close(y, x, k):
    expected = convolve(x.get().astype("float64"), k.get().astype("float64"))
    return np.linalg.norm(y.get() - expected) <= 1e-6 * np.linalg.norm(expected)


@pytest.fixture
def draw():
    import cupy

    yield lambda *shape: cupy.random.default_rng().standard_normal(shape, "float32")
    cupy.get_default_memory_pool().free_all_blocks()


@pytest.mark.parametrize(
    ("x", "k"),
    [
        ((70_000, 1, 70, 70), (12, 1, 5, 5)),
        ((170_000, 12, 33, 33), (24, 12, 5, 5)),
        ((1, 1, 47_000, 47_000), (1, 1, 3, 3)),
    ],
)
def test_arrays_of_over_two_billion_elements(draw, x, k):
    if session.gpu().memory < 40 * 2**30:
        pytest.skip("the GPU has too little memory")
    x, k = draw(*x), draw(*k)
    y, K = gpulab.conv2d(x, k), k.shape[2]
    assert y.size > 2**31
    assert close(y[-1:, :, -20:, -20:], x[-1:, :, -19 - K :, -19 - K :], k)
    assert close(y[:1, :, :20, :20], x[:1, :, : 19 + K, : 19 + K], k)


@pytest.mark.parametrize(("C", "M", "side"), [(1, 12, 70), (12, 24, 33)])
@pytest.mark.parametrize("own_streams", [True, False])
def test_threads_keep_their_own_filters(draw, C, M, side, own_streams):
    import cupy

    x, filters = draw(500, C, side, side), [draw(M, C, 5, 5) for _ in range(4)]
    cupy.cuda.Device().synchronize()

    def work(k):
        with (
            cupy.cuda.Stream(non_blocking=True) if own_streams else cupy.cuda.Stream.null as stream
        ):
            results = [gpulab.conv2d(x, k) for _ in range(10)]
            stream.synchronize()
            return all(close(y[-1:], x[-1:], k) for y in results)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, filters))


@pytest.mark.parametrize("name", ["conv2d", "conv2d-fp16", "half", "split", "pooled", "streamed"])
def test_the_full_batch(name):
    result = gpulab.check(name)
    assert result.passed, result


@pytest.mark.parametrize("name", SMALL)
def test_compute_sanitizer_finds_nothing(name):
    subject = Subject.of(name, None, {})
    cases = [Case(f"case {n}", problem) for n, problem in enumerate(SMALL[name])]
    outcome = with_progress(replace(hardware.sanitizer(subject), cases=lambda memory: cases))
    assert outcome.passed, outcome.findings or outcome.reason


@pytest.mark.parametrize("name", ["cudnn-tf32", "cudnn-fp16", "torch-network"])
def test_the_peers_run(name):
    assert gpulab.benchmark(name, images=100).seconds
