"""What a compiler gives back, and the cache that keeps it."""

import base64
import contextlib
import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from gpulab import project
from gpulab.files import write_atomically


@dataclass(frozen=True)
class Parameter:
    """A parameter as the compiler sees it. For a pointer, the rest describes its target."""

    name: str
    pointer: bool
    dtype: str | None  # None for void and for structures
    size: int
    alignment: int
    read_only: bool = False  # a kernel's pointer to const


@dataclass(frozen=True)
class Function:
    symbol: str
    parameters: tuple[Parameter, ...]
    registers: int = 0
    shared: int = 0  # bytes declared statically
    local: int = 0  # bytes of stack frame
    spills: int = 0  # bytes stored by spills
    max_threads: int | None = None  # from __launch_bounds__


@dataclass(frozen=True)
class Constant:
    symbol: str
    element: Parameter
    nbytes: int


@dataclass(frozen=True)
class Compiled:
    binary: bytes  # a cubin or a shared library
    functions: dict[str, Function]
    constants: dict[str, Constant] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def cached(identity: list[Any], build: Callable[[], Compiled]) -> Compiled:
    """`build()`, remembered on disk. A cache that cannot be read or written only costs time."""
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    path = project.cache_folder() / "compiled" / f"{name}.json"
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return _from_json(json.loads(path.read_bytes()))
    compiled = build()
    with contextlib.suppress(OSError):
        binary = base64.b64encode(compiled.binary).decode()
        write_atomically(path, json.dumps({**asdict(compiled), "binary": binary}))
    return compiled


def _from_json(data: dict[str, Any]) -> Compiled:
    functions = {
        name: Function(**{**f, "parameters": tuple(Parameter(**p) for p in f["parameters"])})
        for name, f in data["functions"].items()
    }
    constants = {
        name: Constant(**{**c, "element": Parameter(**c["element"])})
        for name, c in data["constants"].items()
    }
    return Compiled(base64.b64decode(data["binary"]), functions, constants, tuple(data["warnings"]))


def dtype_name(kind: str, size: int) -> str | None:
    """NumPy's name for a probe's type code."""
    names = {"f": f"float{8 * size}", "i": f"int{8 * size}", "u": f"uint{8 * size}", "b": "bool"}
    return names.get(kind)
