"""What the check says of a loader. These run in this process, with no workers, to be quick."""

import numpy as np
import pytest

import gpulab
from gpulab.catalog.labs import LABS
from gpulab.cells.python_work import fingerprint
from gpulab.errors import SolutionError
from gpulab.loading import spawning

pytest.importorskip("torch")

PERMUTATION = "torch.split(torch.randperm(len(kept)), batch_size)"
READY_MADE = "[torch.split(torch.arange(28), 5)[i] for i in next(orders)]"
ORDERS = (
    "orders = iter([[1, 0, 2, 3, 4, 5], [2, 1, 0, 3, 4, 5], [3, 1, 2, 0, 4, 5]])\n    classes ="
)
MISTAKES = [
    ("loader", "Divide by 255", (" / 255", "")),
    ("loader", "from -1 to 1", (" / 255", " / 127.5 - 1")),
    ("loader", "blue, green, red", ("(2, 0, 1)", "(2, 0, 1)[::-1]")),
    ("loader", "rows and columns are swapped", ("(2, 0, 1)", "(2, 1, 0)")),
    ("loader", "reshape was used", ("transpose(2, 0, 1)", "reshape(3, 32, 32)")),
    ("loader", "channels last", (".transpose(2, 0, 1)", "")),
    ("loader", "Convert them to torch.float32", ("np.float32", "np.float64")),
    ("loader", "pick single pixels", ("BILINEAR", "NEAREST")),
    ("loader", "In __getitem__, Python line", ('.convert("RGB")', "")),
    ("loader", "NaN or infinite", (" / 255", " * np.nan")),
    ("loader", "Put images and labels in the same order", ("labels[i]", "labels[i - 1]")),
    ("loader", "Pass it on unchanged", ("labels[i]", "labels[i] + 1")),
    ("loader", "in the order given", ("shuffle=True", "shuffle=False")),
    ("loader", "smaller batch is missing", ("drop_last=False", "drop_last=True")),
    ("loader", "delivered 27 images from 28", ("len(self.paths)", "len(self.paths) - 1")),
    ("loader", "but batch_size is 5", ("=batch_size", "=7")),
    ("loader", "forward returned None", ("return DataLoader", "DataLoader")),
    ("loader", "of type ndarray, not a tensor", ("return DataLoader", "return files or dict")),
    ("fast-loader", "only once", ("return Batches()", "return iter(Batches())")),
    ("fast-loader", "never", ("torch.randperm(len(kept))", "torch.arange(len(kept)) // 2")),
    ("fast-loader", "more than 28", (PERMUTATION, "iter(lambda: torch.arange(5), None)")),
    ("fast-loader", "the same order", ("torch.randperm(len(kept))", "torch.arange(28).flip(0)")),
    ("fast-loader", "ready-made batches", (PERMUTATION, READY_MADE), ("classes =", ORDERS)),
]


@pytest.fixture
def judged(monkeypatch):
    monkeypatch.setattr(spawning, "prepare", lambda: None)

    def judge(forward, lab):
        problem, chance = LABS[lab].checks[0], np.random.default_rng(1)
        arrays = {b.name: chance.uniform(-1, 1, b.shape).astype(b.dtype) for b in problem.buffers()}
        problem.call(forward, list(arrays.values()))
        return problem.judge(lambda name, rows: arrays[name][rows].astype(np.float64))

    return judge


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake[1])
def test_each_usual_mistake_is_named(mistake, judged, loader_of):
    lab, words, *edits = mistake
    with pytest.raises(SolutionError, match=words):
        judged(loader_of(lab, *edits), lab)


@pytest.mark.parametrize("resampling", ["BICUBIC", "LANCZOS", "BOX"])
def test_any_resize_that_averages_passes(resampling, judged, loader_of):
    assert 0 < judged(loader_of("loader", ("BILINEAR", resampling)), "loader") < 0.05


def test_the_plain_loader_is_exact_but_does_not_pass_for_a_fast_one(judged, loader_of):
    assert judged(loader_of("loader"), "loader") == 0
    with pytest.raises(SolutionError, match="(?s)In epoch 2.*no file may be needed"):
        judged(loader_of("loader"), "fast-loader")


def test_a_key_covers_a_class_s_code_but_not_its_cell(loader_of):
    def key(*edits, notebook="one.ipynb", **options):
        return fingerprint(loader_of("loader", *edits, notebook=notebook).forward, options)

    assert key() == key(notebook="another.ipynb")
    assert len({key(), key(("BILINEAR", "BOX")), key(workers=1)}) == 3


def test_benchmark_does_not_time_the_check():
    with pytest.raises(gpulab.GpulabError, match="nothing for benchmark or sweep to time"):
        gpulab.benchmark("loader")
