"""The network that the course file chooses. With no course file it is the book's own."""

from typing import Any

from gpulab import project
from gpulab.errors import BadFileError
from gpulab.files import read_toml
from gpulab.network.architecture import DEFAULT_NETWORK, NETWORKS, Network


def network() -> Network:
    name = str(_settings().get("network", DEFAULT_NETWORK)).strip().lower()
    if name not in NETWORKS:
        raise BadFileError(
            f"{project.root() / project.COURSE_FILE}: there is no network {name!r}. "
            f"Give one of: {', '.join(NETWORKS)}."
        )
    return NETWORKS[name]


def _settings() -> dict[str, Any]:
    path = project.root() / project.COURSE_FILE
    return read_toml(path) if path.exists() else {}
