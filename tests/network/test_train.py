import subprocess
import sys

import numpy as np
import pytest

from gpulab.cli import main
from gpulab.network import train
from gpulab.network.architecture import FALL_2019
from gpulab.network.dataset import TEST_FILES, TRAINING_FILES
from gpulab.network.weights import load_weights


def stripes(count, seed):
    """Noisy images whose label says where a bright stripe lies."""
    labels = np.arange(count, dtype=np.uint8) % 10
    images = np.random.default_rng(seed).integers(0, 30, (count, 28, 28), np.uint8)
    for image, label in zip(images, labels, strict=True):
        image[4 + 2 * label : 6 + 2 * label] = 255
    return images, labels


@pytest.fixture
def data(tmp_path, write_idx):
    for seed, names in enumerate((TRAINING_FILES, TEST_FILES)):
        for name, values in zip(names, stripes(20, seed), strict=True):
            write_idx(tmp_path / name, values)
    return tmp_path


def run(data, *arguments):
    return main(["train", "--data", str(data), "--out", str(data / "out.npz"), *arguments])


def test_training_learns_and_writes_a_usable_file(data, capsys):
    assert run(data, "--epochs", "10") == 0
    assert capsys.readouterr().out.endswith("Test accuracy: 1.0000\n")
    assert load_weights(data / "out.npz").network == FALL_2019
    with np.load(data / "out.npz") as archive:
        assert (archive["conv1"].dtype, archive["dense1_weight"].dtype) == ("float32", "float16")


def test_it_trains_the_course_s_network(data, capsys, monkeypatch):
    monkeypatch.chdir(data)
    (data / "course.toml").write_text('network = "spring2019"')
    assert run(data, "--epochs", "1") == 0
    assert load_weights(data / "out.npz").network.name == "spring2019"
    assert 'put weights = "out.npz" in course.toml' in capsys.readouterr().out


def test_the_input_scale_is_folded_into_the_first_filters():
    weights = train.train(FALL_2019, *stripes(10, 0), epochs=1, seed=0, on_epoch=print)
    # Filters start within 1/5 of zero, and one step cannot take them far.
    assert 0.1 < 255 * np.abs(weights.conv1).max() < 0.3


def test_the_seed_decides_the_weights_and_the_test_set_does_not(data, write_idx, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)  # cuDNN's sums vary in order

    def digest(seed):
        assert run(data, "--epochs", "2", "--seed", seed) == 0
        return load_weights(data / "out.npz").digest

    first = digest("1")
    write_idx(data / TEST_FILES[1], np.zeros(20))
    assert digest("1") == first
    assert digest("2") != first


def test_unpacked_files_will_do(data, write_idx):
    (data / TRAINING_FILES[0]).unlink()
    write_idx(data / TRAINING_FILES[0].removesuffix(".gz"), stripes(20, 0)[0])
    assert run(data, "--epochs", "1") == 0


@pytest.mark.parametrize("name", [TRAINING_FILES[0], TEST_FILES[1]])
def test_absent_data_is_reported_before_training(data, capsys, name):
    (data / name).unlink()
    assert run(data) == 2
    printed = capsys.readouterr()
    assert name in printed.err and "apt install dataset-fashion-mnist" in printed.err
    assert printed.out == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--epochs", "0"], "--epochs must be at least 1"),
        (["--seed", "-1"], "--seed must be 0 or more"),
        (["--out", "."], "is a folder"),
        (["--out", f"{TEST_FILES[0]}/out.npz"], "not a writable folder"),
    ],
)
def test_bad_options_are_refused(data, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(data)
    assert run(data, *arguments) == 2
    assert message in capsys.readouterr().err


def test_absent_pytorch_is_explained(data, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert run(data) == 2
    assert "pip install torch" in capsys.readouterr().err


def test_registering_the_command_does_not_import_pytorch():
    code = "import sys, gpulab.cli.train; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
