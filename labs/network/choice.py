"""The network that the course file chooses. With no course file it is the book's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from gpulab import project
from gpulab.errors import BadFileError, UnavailableError
from gpulab.files import read_toml
from gpulab.network.architecture import DEFAULT_NETWORK, NETWORKS, Network
from gpulab.network.weights import Weights, load_weights

_instead = ContextVar("network", default="")


@contextmanager
def instead(name: str) -> Iterator[None]:
    """Another network, whatever the course file says."""
    token = _instead.set(name)
    try:
        yield
    finally:
        _instead.reset(token)


def network() -> Network:
    name = _instead.get() or str(_settings().get("network", DEFAULT_NETWORK)).strip().lower()
    if name not in NETWORKS:
        raise BadFileError(
            f"{project.root() / project.COURSE_FILE}: there is no network {name!r}. "
            f"Give one of: {', '.join(NETWORKS)}."
        )
    return NETWORKS[name]


def weights_file() -> Path | None:
    """None stands for the weights that come with gpulab."""
    name = str(_settings().get("weights", "")).strip()
    return project.root() / name if name else None


def weights() -> Weights:
    """The course's, which must be those of its network."""
    chosen, file = network(), weights_file()
    if file is None and chosen.name != DEFAULT_NETWORK:
        raise UnavailableError(
            f"A whole run needs trained weights, and gpulab has none for the {chosen.name} "
            'network. Run `gpulab train`, and put weights = "weights.npz" in '
            f"{project.COURSE_FILE}. Checks and benchmarks need no weights."
        )
    found = load_weights(file)
    if found.network != chosen:
        raise UnavailableError(
            f"{file} holds the weights of another network ({found.network.name}), and "
            f"{project.COURSE_FILE} chooses {chosen.name}. Name another file there, or make one "
            "with `gpulab train`."
        )
    return found


def _settings() -> dict[str, Any]:
    path = project.root() / project.COURSE_FILE
    return read_toml(path) if path.exists() else {}
