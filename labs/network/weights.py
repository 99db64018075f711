"""A network's trained values, and the `.npz` file that holds them."""

import hashlib
import io
import math
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpulab import project
from gpulab.errors import BadFileError, UsageError
from gpulab.files import write_atomically
from gpulab.network.architecture import Network
from gpulab.network.dataset import CLASSES

Floats = NDArray[np.float32]

FORMAT_VERSION = 1
_ZIP_MAGIC = b"PK"
_REPLACE = "Use another weights file, or make one with `gpulab train`."


@dataclass(frozen=True, eq=False)
class Weights:
    """Finite, C-contiguous float32 arrays whose shapes fit together."""

    conv1: Floats  # M, 1, K, K
    conv2: Floats  # M, C, K, K
    dense1_weight: Floats  # outputs, inputs
    dense1_bias: Floats
    dense2_weight: Floats  # classes, inputs
    dense2_bias: Floats

    def __post_init__(self) -> None:
        for name, array in self.arrays.items():
            object.__setattr__(self, name, _finite_floats(name, array, np.float32))
        _check_shapes(self)

    @property
    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def network(self) -> Network:
        """The sizes, worked backwards from the first dense layer's inputs.

        Of the two image sides that pool to the same size, this is the one that drops no row.
        """
        M, C, K, _ = self.conv2.shape
        pooled = math.isqrt(self.dense1_weight.shape[1] // M) + K - 1
        return Network(side=2 * pooled + K - 1, K=K, maps=(C, M))

    @property
    def digest(self) -> str:
        """SHA-256 of the shapes and values, however they were stored."""
        digest = hashlib.sha256()
        for name, array in self.arrays.items():
            digest.update(f"{name}{array.shape}".encode())
            digest.update(array.astype("<f4", copy=False).data)
        return digest.hexdigest()


def load_weights(path: Path | None = None) -> Weights:
    """Read a weights file; by default, the Fall 2019 network's that comes with gpulab."""
    path = project.data_folder() / "fall2019.npz" if path is None else Path(path)
    names = [field.name for field in fields(Weights)]
    entries = _read_entries(path, ["format_version", *names])
    _check_version(path, entries.pop("format_version", np.array(1)))
    if missing := [name for name in names if name not in entries]:
        raise BadFileError(
            f"{path} is not a complete weights file: it lacks {', '.join(missing)}. {_REPLACE}"
        )
    try:
        return Weights(**entries)
    except UsageError as error:
        raise BadFileError(f"In {path}, {error} {_REPLACE}") from None


def save_weights(path: Path, weights: Weights, dense_dtype: DTypeLike = np.float32) -> None:
    """Write atomically. The dense matrices are nearly all of the file, so float16 halves it."""
    entries: dict[str, Any] = {"format_version": FORMAT_VERSION, **weights.arrays}
    for name in ("dense1_weight", "dense2_weight"):
        entries[name] = _finite_floats(name, entries[name], dense_dtype)
    content = io.BytesIO()
    np.savez(content, **entries)
    write_atomically(Path(path), content.getvalue())


def _read_entries(path: Path, names: list[str]) -> dict[str, NDArray[Any]]:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise BadFileError(f"{path} does not exist. {_REPLACE}") from None
    except OSError as error:
        raise BadFileError(f"{path} cannot be read: {error.strerror}. {_REPLACE}") from None
    if not _ZIP_MAGIC.startswith(content[:2]):
        raise BadFileError(
            f"{path} is not an .npz file: it starts with {content[:8]!r}. {_REPLACE}"
        )
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            return {name: np.asarray(archive[name]) for name in names if name in archive}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise BadFileError(f"{path} is truncated or damaged. Copy or download it again.") from None
    except ValueError as error:
        raise BadFileError(
            f"{path} holds an entry that is damaged or pickled, and gpulab loads only plain "
            f"arrays ({error}). {_REPLACE}"
        ) from None


def _check_version(path: Path, version: NDArray[Any]) -> None:
    if version.size != 1 or version.dtype.kind not in "iu" or version.item() < 1:
        raise BadFileError(
            f"In {path}, format_version is {version}, not a positive integer. {_REPLACE}"
        )
    if version.item() > FORMAT_VERSION:
        raise BadFileError(
            f"{path} has format_version {version.item()}, but this gpulab reads only up to "
            f"version {FORMAT_VERSION}. Upgrade gpulab."
        )


def _finite_floats(name: str, array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    if array.dtype.kind != "f":
        raise UsageError(f"{name} holds {array.dtype} values, not floating-point ones.")
    with np.errstate(over="ignore"):  # an overflow is reported below, by name
        converted = np.ascontiguousarray(array, dtype)
    if not np.isfinite(converted).all():
        raise UsageError(f"{name} holds values that are not finite in {converted.dtype}.")
    return converted


def _check_shapes(weights: Weights) -> None:
    def require(name: str, fits: bool, wanted: object) -> None:
        shape = weights.arrays[name].shape
        if not fits or 0 in shape:
            raise UsageError(f"{name} has shape {shape}, but should be {wanted}.")

    first, second, dense = weights.conv1.shape, weights.conv2.shape, weights.dense1_weight.shape
    require("conv1", first[1:] == (1, first[-1], first[-1]), "(maps, 1, K, K)")
    C, _, K, _ = first
    require("conv2", second[1:] == (C, K, K), f"(maps, {C}, {K}, {K})")
    M = second[0]
    square_maps = len(dense) == 2 and dense[1] == M * math.isqrt(dense[1] // M) ** 2
    require("dense1_weight", square_maps, f"(outputs, {M} * side * side)")
    for name, shape in (
        ("dense1_bias", (dense[0],)),
        ("dense2_weight", (len(CLASSES), dense[0])),
        ("dense2_bias", (len(CLASSES),)),
    ):
        require(name, weights.arrays[name].shape == shape, shape)
