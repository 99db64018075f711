"""The book's drawn figures. Each module here has DIAGRAMS: a `Plot` for each name."""

import importlib
import pkgutil

from gpulab.display.blocks import Plot
from gpulab.errors import UsageError


def all_diagrams() -> dict[str, Plot]:
    modules = (
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    )
    return {name: plot for m in modules for name, plot in getattr(m, "DIAGRAMS", {}).items()}


def diagram(name: str) -> Plot:
    diagrams = all_diagrams()
    if name not in diagrams:
        raise UsageError(f"There is no diagram {name!r}. There are: {', '.join(diagrams)}.")
    return diagrams[name]
