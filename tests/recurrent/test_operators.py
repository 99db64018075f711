"""gpulab.rnn and gpulab.lstm against torch.nn."""

import os
from pathlib import Path

import pytest

import gpulab
from gpulab.cells import starters

torch = pytest.importorskip("torch")
cells = pytest.mark.parametrize("cell", ["rnn", "lstm"])
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


def layer_and_inputs(cell, T=9, B=7, inputs=5, H=70, **options):
    torch.manual_seed(0)
    layer = getattr(torch.nn, cell.upper())(inputs, H, **options)
    h_0, c_0 = torch.randn(1, B, H), torch.randn(1, B, H)
    return layer, torch.randn(T, B, inputs), h_0 if cell == "rnn" else (h_0, c_0)


def moved(value, device):
    if isinstance(value, tuple):
        return tuple(moved(part, device) for part in value)
    return value if value is None else value.to(device)


def ours(cell, layer, x, hx=None, device="cpu"):
    """The module stays on the CPU, where nothing rounds to TF32."""
    x, weights, hx = moved((x, tuple(layer.parameters()), hx), device)
    outputs = getattr(gpulab, cell)(x, *weights, hx=hx)
    assert {tensor.device.type for tensor in flat(outputs)} == {device}
    return moved(outputs, "cpu")


def flat(value):
    return [value] if torch.is_tensor(value) else [t for part in value for t in flat(part)]


def assert_same(got, expected):
    torch.testing.assert_close(got, expected, atol=1e-5, rtol=0, equal_nan=True)


@cells
@devices
@pytest.mark.parametrize("sizes", [(1, 1, 1, 1), (9, 7, 5, 70), (256, 1, 128, 128), (3, 0, 4, 6)])
def test_they_match_torch_nn(cell, sizes, device):
    layer, x, hx = layer_and_inputs(cell, *sizes)
    assert_same(ours(cell, layer, x, device=device), layer(x))
    assert_same(ours(cell, layer, x, hx, device), layer(x, hx))


@cells
@pytest.mark.gpu
@pytest.mark.parametrize("sizes", [(40, 70, 33, 301), (3, 2, 4, 2100)], ids=["groups", "fallback"])
def test_layers_too_large_for_one_block(cell, sizes):
    layer, x, hx = layer_and_inputs(cell, *sizes)
    assert_same(ours(cell, layer, x, hx, "cuda"), layer(x, hx))


@cells
@pytest.mark.gpu
def test_they_wait_for_the_caller_s_stream_and_take_unaligned_tensors(cell):
    layer, x, _ = layer_and_inputs(cell, inputs=8, H=320)
    function, weights = getattr(gpulab, cell), moved(tuple(layer.parameters()), "cuda")
    real, late = x.cuda(), torch.zeros(x.numel() + 1, device="cuda")[1:].view(x.shape)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        function(late, *weights)  # compiles, and loads this stream's module
        torch.cuda._sleep(200_000_000)
        late.copy_(real)
        got = moved(function(late, *weights), "cpu")
    assert_same(got, layer(x))


@pytest.mark.gpu
def test_weights_left_on_the_cpu_are_named():
    layer, x, _ = layer_and_inputs("rnn")
    with pytest.raises(gpulab.GpulabError, match="x is on cuda:0 and weight_ih is on cpu"):
        gpulab.rnn(x.cuda(), *layer.parameters())


@cells
@devices
def test_no_biases_and_strided_arguments(cell, device):
    layer, x, hx = layer_and_inputs(cell, bias=False)

    def strided(tensor):
        return torch.stack([tensor, tensor + 1], dim=-1).to(device)[..., 0]

    state = strided(hx) if cell == "rnn" else tuple(map(strided, hx))
    got = getattr(gpulab, cell)(strided(x), *map(strided, layer.parameters()), hx=state)
    assert_same(moved(got, "cpu"), layer(x, hx))


@cells
@devices
def test_nan_stays_in_its_sequence_and_huge_inputs_saturate(cell, device):
    layer, x, hx = layer_and_inputs(cell)
    x[4, 2, 1], x[1, 3, 0], x[2, 5, 0] = torch.nan, torch.inf, -1e30
    got = ours(cell, layer, x, hx, device)
    assert got[0][4:, 2].isnan().all() and got[0].isnan().sum() == got[0][4:, 2].numel()
    wide = hx.double() if cell == "rnn" else tuple(state.double() for state in hx)
    assert_same(flat(got), [tensor.float() for tensor in flat(layer.double()(x.double(), wide))])


def test_tanh_is_accurate_from_tiny_to_huge():
    z = torch.logspace(-30, 3, 4_000)
    z = torch.cat([z, -z])
    y, _ = gpulab.rnn(z.reshape(1, -1, 1), torch.ones(1, 1), torch.zeros(1, 1))
    torch.testing.assert_close(y.flatten().double(), z.double().tanh(), rtol=5e-7, atol=0)


@cells
@devices
def test_gradients_are_torch_nn_s(cell, device):
    layer, x, hx = layer_and_inputs(cell, H=6)
    leaves = [tensor.requires_grad_() for tensor in (x, *flat(hx), *layer.parameters())]
    weights = [torch.randn_like(output) for output in flat(layer(x, hx))]
    got, expected = (
        torch.autograd.grad(flat(outputs), leaves, weights)
        for outputs in (ours(cell, layer, x, hx, device), layer(x, hx))
    )
    assert_same(got, expected)


@cells
def test_derivatives_that_they_lack_are_refused(cell):
    layer, x, _ = layer_and_inputs(cell, H=6)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(gpulab.GpulabError, match="tangent"):
        ours(cell, layer, torch._make_dual(x, x.clone(), level=0))
    total = ours(cell, layer, x.requires_grad_())[0].sum()
    (first,) = torch.autograd.grad(total, x, create_graph=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        first.sum().backward()


@cells
@devices
def test_opcheck_and_compiling(cell, device):
    layer, x, hx = layer_and_inputs(cell, T=3, B=2, H=4)
    function = getattr(gpulab, cell)  # which registers the operator
    expected = layer(x, hx)
    layer, x, hx = layer.to(device), x.to(device), moved(hx, device)
    arguments = (x, *layer.parameters(), *flat(hx))
    report = torch.library.opcheck(getattr(torch.ops.gpulab, cell), arguments)
    assert set(report.values()) == {"SUCCESS"}
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_same(moved(compiled(x, *layer.parameters(), hx), "cpu"), expected)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("x", lambda x: x.double(), r"float32, but x is torch.float64"),
        ("x", lambda x: x.numpy(), "x is of type ndarray"),
        ("x", lambda x: x[:, 0], r"its shape is \(9, 5\)"),
        ("x", lambda x: x[:0], "at least one step"),
        ("x", lambda x: x[..., :4], r"weight_ih .* that is \(280, 4\), but its shape is \(280, 5"),
        ("weight_ih", lambda w: None, "weight_ih is of type NoneType"),
        ("weight_ih", lambda w: w.to_sparse(), "dense"),
        ("weight_hh", lambda w: w.T, r"weight_hh as \(4 × hidden, hidden\)"),
        ("bias_hh", lambda b: b[1:], r"bias_hh .* \(280,\)"),
        ("bias_ih", lambda b: b.to("meta"), "x is on cpu and bias_ih is on meta"),
        ("x", lambda x: x.to("meta"), "the CPU or a CUDA GPU, but x is on meta"),
        ("hx", lambda hx: hx[0], "as a pair"),
        ("hx", lambda hx: (hx[0], hx[1][0]), r"c_0 as \(1, batch, hidden\)"),
    ],
)
def test_a_mismatch_is_named(name, change, message):
    layer, x, hx = layer_and_inputs("lstm")
    given = {n.removesuffix("_l0"): p for n, p in layer.named_parameters()} | {"x": x, "hx": hx}
    with pytest.raises(gpulab.GpulabError, match=message):
        gpulab.lstm(**given | {name: change(given[name])})


def test_the_bare_operator_refuses_too():
    layer, x, h_0 = layer_and_inputs("rnn")
    gpulab.rnn(x, *layer.parameters())
    with pytest.raises(gpulab.GpulabError, match="h_0"):
        torch.ops.gpulab.rnn(x, *layer.parameters(), h_0[:, :1])


def test_in_a_handout_they_run_the_saved_lab_once_it_passes(tmp_path, monkeypatch):
    chapter = (Path(__file__).parents[2] / "book" / "14-rnn-scaling.ipynb").read_text()
    (tmp_path / "_toc.yml").write_text("root: book/14-rnn-scaling")
    saved = tmp_path / "book" / "14-rnn-scaling.ipynb"
    saved.parent.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(starters, "in_handout", lambda: True)
    layer, x, _ = layer_and_inputs("rnn")
    saved.write_text(chapter)
    os.utime(saved, (0, 0))
    assert_same(ours("rnn", layer, x), layer(x))
    saved.write_text(chapter.replace("held[r][v] +=", "held[r][v] -="))
    with pytest.raises(gpulab.GpulabError, match="your own solution.*fails its check"):
        ours("rnn", layer, x)
