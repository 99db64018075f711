import io
import os

import numpy as np
import pytest

from gpulab.errors import BadFileError, UsageError
from gpulab.network.architecture import Network
from gpulab.network.weights import Weights, load_weights, save_weights


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.npz"


def test_the_network_follows_from_the_shapes(small_arrays):
    assert Weights(**small_arrays).network == Network(side=12, K=3, maps=(2, 4))


def test_saving_keeps_the_values_and_adds_a_version(path, small_arrays):
    save_weights(path, Weights(**small_arrays))
    np.testing.assert_equal(load_weights(path).arrays, small_arrays)
    with np.load(path) as archive:
        assert archive["format_version"] == 1


def test_float16_rounds_only_the_dense_matrices(path, small_arrays):
    save_weights(path, Weights(**small_arrays), dense_dtype=np.float16)
    for name in ("dense1_weight", "dense2_weight"):
        small_arrays[name] = small_arrays[name].astype(np.float16)
    np.testing.assert_equal(load_weights(path).arrays, small_arrays)


def test_an_overflow_of_float16_writes_nothing(path, small_arrays):
    small_arrays["dense1_weight"][0, 0] = 1e6
    with pytest.raises(UsageError, match="dense1_weight.*float16"):
        save_weights(path, Weights(**small_arrays), dense_dtype=np.float16)
    assert not path.exists()


def test_a_full_disk_leaves_the_old_file(path, small_arrays, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        save_weights(path, Weights(**small_arrays))
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize("dtype", ["float32", "float64", ">f4"])
def test_a_file_from_elsewhere_needs_no_version_or_particular_layout(path, small_arrays, dtype):
    entries = {name: np.asfortranarray(array, dtype) for name, array in small_arrays.items()}
    np.savez_compressed(path, note="trained elsewhere", **entries)
    weights = load_weights(path)
    assert all(a.dtype == np.float32 and a.flags.c_contiguous for a in weights.arrays.values())
    assert weights.digest == Weights(**small_arrays).digest


def test_every_array_counts_in_the_digest(small_arrays):
    changed = [{**small_arrays, name: -array} for name, array in small_arrays.items()]
    assert len({Weights(**arrays).digest for arrays in [small_arrays, *changed]}) == 7


BAD_ENTRIES = {
    "newer": ("format_version", 2, "format_version 2.*Upgrade"),
    "version as text": ("format_version", "one", "not a positive integer"),
    "incomplete": ("dense1_bias", None, "lacks dense1_bias"),
    "pickled": ("conv1", np.array([{}]), "pickled"),
    "integers": ("conv1", np.ones((2, 1, 3, 3), np.int8), "conv1 holds int8"),
    "nan": ("dense2_bias", np.full(10, np.nan), "dense2_bias.*not finite"),
    "infinite": ("dense2_bias", np.full(10, np.inf), "dense2_bias.*not finite"),
    "beyond float32": ("dense2_bias", np.full(10, 1e300), "dense2_bias.*not finite"),
    "scalar": ("conv1", 1.0, "conv1 has shape"),
    "colour": ("conv1", np.ones((2, 3, 3, 3)), "conv1 has shape"),
    "oblong filter": ("conv1", np.ones((2, 1, 3, 5)), "conv1 has shape"),
    "no maps": ("conv2", np.ones((0, 2, 3, 3)), "conv2 has shape"),
    "other channels": ("conv2", np.ones((4, 3, 3, 3)), r"conv2.*should be \(maps, 2, 3, 3\)"),
    "transposed": ("dense1_weight", np.ones((36, 7)), "dense1_weight has shape"),
    "short bias": ("dense1_bias", np.ones(6), r"dense1_bias.*should be \(7,\)"),
    "nine classes": ("dense2_weight", np.ones((9, 7)), r"dense2_weight.*should be \(10, 7\)"),
}


@pytest.mark.parametrize(("name", "value", "cause"), BAD_ENTRIES.values(), ids=BAD_ENTRIES)
def test_a_bad_entry_is_named(path, small_arrays, name, value, cause):
    entries = {**small_arrays, name: value}
    np.savez(path, **{key: entry for key, entry in entries.items() if entry is not None})
    with pytest.raises(BadFileError, match=f"mine.npz.*{cause}"):
        load_weights(path)


def test_a_missing_file_is_named(path):
    with pytest.raises(BadFileError, match="mine.npz does not exist.*gpulab train"):
        load_weights(path)


def test_a_folder_is_named(path):
    path.mkdir()
    with pytest.raises(BadFileError, match="mine.npz cannot be read"):
        load_weights(path)


def test_a_foreign_file_is_named(path):
    single_array = io.BytesIO()
    np.save(single_array, np.ones(3))
    for content in (single_array.getvalue(), b"<!DOCTYPE html>"):
        path.write_bytes(content)
        with pytest.raises(BadFileError, match="mine.npz is not an .npz file"):
            load_weights(path)


@pytest.mark.parametrize("kept", [0, 1, 1000, -1])
def test_a_truncated_file_is_named(path, small_arrays, kept):
    save_weights(path, Weights(**small_arrays))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(BadFileError, match="mine.npz is truncated"):
        load_weights(path)


def test_a_damaged_value_is_noticed(path, small_arrays):
    save_weights(path, Weights(**small_arrays))
    path.write_bytes(path.read_bytes().replace(small_arrays["conv2"].tobytes()[:8], bytes(8)))
    with pytest.raises(BadFileError, match="mine.npz.*damaged"):
        load_weights(path)
