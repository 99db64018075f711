"""Where things are: the reader's course folder, and the files that come with the package."""

import os
from importlib import resources
from pathlib import Path

import platformdirs

COURSE_FILE = "course.toml"


def root() -> Path:
    """The nearest folder, from here upwards, that holds `_toc.yml`; failing that, this one."""
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if (f / "_toc.yml").is_file()), here)


def store_folder() -> Path:
    chosen = os.environ.get("GPULAB_STORE")
    return Path(chosen).absolute() if chosen else root() / "measurements"


def cache_folder() -> Path:
    """Compiled code. Deleting it loses nothing."""
    chosen = os.environ.get("GPULAB_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("gpulab")


def data_folder() -> Path:
    return Path(str(resources.files("gpulab.data")))


def kernels_folder() -> Path:
    return Path(str(resources.files("gpulab.kernels")))
