"""Which BLAS this machine has, and the flags that link C to it."""

import ctypes.util
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from gpulab.errors import UnavailableError

INCLUDE = f"-I{Path(__file__).with_name('blas_include')}"


@dataclass(frozen=True)
class Blas:
    name: str
    flags: tuple[str, ...]


@cache
def find() -> Blas:
    """MKL if its wheel is installed; else the BLAS that NumPy came with, or the system's."""
    found = _mkl() or _numpy_openblas() or _system()
    if found is None:
        raise UnavailableError(
            "There is no BLAS for C to call. On x86-64 Linux, `pip install mkl` provides one; "
            "elsewhere install OpenBLAS (`sudo apt install libopenblas-dev`)."
        )
    return found


def mkl_files() -> list[Path]:
    try:
        files = metadata.files("mkl") or []
    except metadata.PackageNotFoundError:
        return []
    paths = (Path(str(file.locate())).resolve() for file in files)
    return [path for path in paths if path.name.startswith("libmkl_") and path.is_file()]


def _mkl() -> Blas | None:
    runtime = next((path for path in mkl_files() if path.name.startswith("libmkl_rt.so")), None)
    return Blas(f"Intel MKL {metadata.version('mkl')}", _linking(runtime)) if runtime else None


def _numpy_openblas() -> Blas | None:
    folder = Path(np.__file__).parents[1] / "numpy.libs"
    library = next(folder.glob("libscipy_openblas64_*.so"), None)
    if library is None:
        return None
    return Blas("NumPy's OpenBLAS", ("-DGPULAB_NUMPY_OPENBLAS", *_linking(library)))


def _system() -> Blas | None:
    if sys.platform == "darwin":
        return Blas("Apple's Accelerate", (INCLUDE, "-framework", "Accelerate"))
    library = ctypes.util.find_library("openblas")
    return Blas("the system's OpenBLAS", (INCLUDE, f"-l:{library}")) if library else None


def _linking(library: Path) -> tuple[str, ...]:
    # -Xlinker, since -Wl would split a path at its commas.
    options = (str(library), "-rpath", str(library.parent))
    return (INCLUDE, *(word for option in options for word in ("-Xlinker", option)))
