"""The recurrent labs' reference, and their C wherever it may be compiled."""

import numpy as np
import pytest

import gpulab
from gpulab.catalog.labs import GIB, MIB
from gpulab.catalog.recurrent import LSTM, PANELS, RNN, Recurrence
from gpulab.toolchain import cc


@pytest.mark.parametrize("gates", [RNN, LSTM])
def test_the_float64_reference_is_torch_nn_s(gates):
    torch = pytest.importorskip("torch")
    problem, generator = Recurrence(6, 3, 4, 5, gates), np.random.default_rng(0)
    given = {b.name: generator.uniform(-1, 1, b.shape) for b in problem.buffers()[1:]}
    x, *rest = map(torch.tensor, given.values())
    layer = (torch.nn.LSTM if gates == LSTM else torch.nn.RNN)(4, 5).double()
    layer.load_state_dict(dict(zip(layer.state_dict(), rest[:4], strict=True)))
    states = tuple(state[None] for state in rest[4:])
    expected = layer(x, states if gates == LSTM else states[0])[0].detach()
    got = problem.expected_in(lambda name, rows: given[name][rows], [range(2), range(4, 6)])
    np.testing.assert_allclose(got, expected[[0, 1, 4, 5]], atol=1e-12)


def test_the_ten_cases_are_shortened_only_when_memory_is_short():
    cases = PANELS.timed(0, 4 * GIB)
    assert len(cases) == 10 and cases["LSTM 64×512"] == Recurrence(256, 64, 512, 512, LSTM)
    assert cases["LSTM 1×256"].flops == 256 * 1_048_576
    assert PANELS.timed(0, 64 * MIB)["RNN 1×128"].T < 256


@pytest.mark.parametrize(("lanes", "threads", "split"), [(4, 3, "units"), (8, 5, "batch")])
def test_other_vector_widths_and_uneven_shares(panels, lanes, threads, split):
    widths = [("defined(__AVX512F__)", "0"), ("defined(__AVX__)", str(int(lanes == 8)))]
    assert gpulab.check(panels(*widths, threads=threads), split=split).passed


def test_it_runs_with_no_openmp(panels):
    serial = f"-I{cc.__file__.removesuffix('cc.py')}serial"
    assert gpulab.check(panels(flags=["-fno-openmp", serial])).passed


def test_swapped_gates_are_found_and_suggested(panels, only_finding):
    swapped = panels(("(z[1]) * kept + sigmoid(z[0])", "(z[0]) * kept + sigmoid(z[1])"))
    assert "order i, f, g, o" in only_finding(gpulab.check(swapped), "wrong-output")
