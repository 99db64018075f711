"""What goes wrong on a real GPU. Every kernel here ends by itself."""

import numpy as np
import pytest

import gpulab

pytestmark = pytest.mark.gpu

STORE = "y[((b * M + m) * H_out + h) * W_out + w] = sum;"
EDGE = "if (h >= H_out || w >= W_out) return;"
SPIN = "for (long long start = clock64(); clock64() - start < 8000000000ll;) {}"


def test_an_illegal_address_costs_only_the_worker(cuda_convolution, only_finding):
    wild = cuda_convolution((STORE, "y[1ll << 40] = sum;"))
    message = only_finding(gpulab.check(wild), "crash")
    assert "conv_forward" in message and "illegal address" in message
    assert gpulab.check("naive").passed


def test_a_kernel_that_overruns_is_stopped(cuda_convolution, only_finding, monkeypatch):
    slow = cuda_convolution((STORE, SPIN + STORE))
    assert gpulab.check("naive").passed
    with monkeypatch.context() as impatient:
        impatient.setenv("GPULAB_PATIENCE", "0.1")
        assert "after 1 s" in only_finding(gpulab.check(slow), "timeout")
    assert gpulab.check("naive").passed


def test_an_interrupt_costs_only_the_worker(cuda_convolution, interrupt_after):
    slow = cuda_convolution((STORE, SPIN + STORE))
    interrupt_after(1.5)
    with pytest.raises(KeyboardInterrupt):
        gpulab.check(slow)
    assert gpulab.check("naive").passed


def test_running_out_of_memory_costs_only_the_worker(cuda_convolution, only_finding):
    convolve = cuda_convolution()

    def forward(y, x, k):
        gpulab.empty(gpulab.device().memory - 2**20, np.uint8)  # the context has some of it
        convolve(y, x, k)

    assert "Out of memory" in only_finding(gpulab.check(forward), "crash")
    assert gpulab.check("naive").passed


def test_a_write_past_the_end_is_named(cuda_convolution):
    result = gpulab.check(cuda_convolution((EDGE, "if (w >= W_out) return;")))
    assert result.findings[0].kind == "out-of-bounds"
    assert "past y, to indices 36 to 95" in result.findings[0].message


def test_half_precision_operands_are_refused(cuda_convolution, only_finding):
    rounded = cuda_convolution(
        ("__global__", "#include <cuda_fp16.h>\n__global__"),
        ("sum += image[", "sum += (float)(half)image["),
    )
    assert "precision" in only_finding(gpulab.check(rounded), "wrong-output")


def test_an_output_that_is_assumed_zero(cuda_convolution, only_finding):
    adding = cuda_convolution((STORE, STORE.replace("= sum", "+= sum")))
    assert "does not start at zero" in only_finding(gpulab.check(adding), "wrong-output")

    def forward(y, x, k):
        y.fill(0)
        adding(y, x, k)

    assert gpulab.check(forward).passed


def test_a_changed_input(cuda_convolution, only_finding):
    scribbling = cuda_convolution((STORE, STORE + "if (h + w + m == 0) *(float*)image = 0;"))
    assert "input x" in only_finding(gpulab.check(scribbling), "input-modified")


def test_one_unwritten_element_of_the_full_batch_is_found(cuda_convolution, only_finding):
    holed = cuda_convolution((EDGE, EDGE + "if (b == 1234 && m == 5 && h == 6 && w == 7) return;"))
    assert "y[1234][5][6][7]" in only_finding(gpulab.check(holed), "unwritten")
    assert gpulab.benchmark(holed).seconds is None


def test_copying_past_the_end_is_found(only_finding):
    module = gpulab.cuda(
        "__global__ void f(float* y, float* x) { y[threadIdx.x] = x[threadIdx.x]; }"
    )
    result = gpulab.check(lambda y, x: module.f(1, 32, (y, x)), lab="gpu-copy")
    assert "indices 1 to 31" in only_finding(result, "out-of-bounds")


def test_an_index_that_overflows_only_at_full_batch(overflowing):
    if gpulab.device().memory < 20 * 2**30:
        pytest.skip("the whole unrolled batch needs 20 GiB")
    assert "no longer fits in an int" in gpulab.check(overflowing).findings[-1].message


def test_a_sweep_goes_on_after_a_fault_and_resumes(cuda_convolution, monkeypatch):
    forward = cuda_convolution((STORE, "y += (size_t)FAR << 40;" + STORE))
    # Or a point that another test's kernels disturbed would rightly be measured again.
    monkeypatch.setattr("gpulab.measure.timing.disturbance", lambda outcome: None)
    first = gpulab.sweep(forward, images=100, FAR=[1, 0]).to_frame()
    assert first["passed"].tolist() == [False, True]
    assert "illegal address" in first["reason"][0]
    assert gpulab.sweep(forward, images=100, FAR=[1, 0]).to_frame().equals(first)


@pytest.mark.parametrize(
    ("case", "kinds"),
    [
        ("correct_naive", []),
        ("correct_python_scalars", []),
        ("correct_tiled", []),
        ("drops_the_last_images", ["unwritten"]),
        ("halo_read_past_the_end", ["out-of-bounds"]),
        ("missing_second_barrier", ["race"]),
    ],
)
def test_shared_cases_with_the_emulator_first(shared, case, kinds, monkeypatch):
    monkeypatch.delenv("GPULAB_EMULATOR")
    result = gpulab.check(shared / "cases" / f"{case}.py")
    assert [finding.kind for finding in result.findings] == kinds
    assert result.passed == (not kinds)
