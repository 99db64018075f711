"""CUDA and C modules. Calling their functions adds steps to the plan; nothing runs yet."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from gpulab.errors import UsageError, fault
from gpulab.files import read_text
from gpulab.plan import recorder
from gpulab.plan.arrays import Array, contiguous_view, view_of, whole
from gpulab.plan.memory import Stream, stream_index
from gpulab.plan.model import Argument, Call, Launch, SetConstant, Size, Source

MAX_STRUCTURE = 4096  # bytes: CUDA's limit on a kernel's parameters


class Module:
    def __init__(self, source: Source) -> None:
        self._source = source

    def define(self, **macros: object) -> Self:
        """This module with the given macros defined."""
        merged = dict(self._source.defines) | {n: _macro(n, v) for n, v in macros.items()}
        return type(self)(replace(self._source, defines=tuple(sorted(merged.items()))))

    def __getitem__(self, name: str) -> Callable[..., None]:
        return partial(self._call, name)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.__dict__.setdefault(name, self[name])  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"<gpulab {self._source.language} module>"

    def _call(self, name: str, /, *args: Any, **keywords: Any) -> None:
        raise NotImplementedError


class CudaModule(Module):
    """`module.kernel(grid, block, args, shared_mem=0, stream=None, cooperative=False)` launches."""

    def set_constant(self, name: str, array: Array, stream: Stream | None = None) -> None:
        """Fill the `__constant__` array `name`, by a copy in stream order."""
        plan = recorder.current("set_constant")
        origin = contiguous_view(array, f"The array for {name}")
        plan.add(SetConstant(plan.index(self._source), name, origin, stream_index(stream)))

    def _call(self, name: str, /, *args: Any, **keywords: Any) -> None:
        try:
            self._launch(name, *args, **keywords)
        except TypeError:
            raise fault(
                "argument",
                f"Launch a kernel as module.{name}(grid, block, (arguments, ...)), with the "
                "arguments in one tuple. shared_mem=, stream= and cooperative= may follow.",
            ) from None

    def _launch(
        self,
        name: str,
        /,
        grid: Any,
        block: Any,
        args: Sequence[Any],
        shared_mem: Any = 0,
        stream: Stream | None = None,
        cooperative: bool = False,
    ) -> None:
        plan = recorder.current(f"Launching {name}")
        if not isinstance(args, tuple | list):
            raise TypeError
        plan.add(
            Launch(
                plan.index(self._source),
                name,
                tuple([v if type(v) is int else _argument(v) for v in args]),
                _size(grid, "grid"),
                _size(block, "block"),
                whole(shared_mem, "shared_mem"),
                stream_index(stream),
                bool(cooperative),
            )
        )


class CModule(Module):
    """`module.function(*args)` calls a C function on the CPU."""

    def _call(self, name: str, /, *args: Any, **keywords: Any) -> None:
        plan = recorder.current(f"Calling {name}")
        if keywords:
            raise fault("argument", f"C has no keyword arguments: pass {name}'s in order.")
        plan.add(Call(plan.index(self._source), name, tuple(_argument(value) for value in args)))


def cuda(source: str | Path, defines: Mapping[str, object] | None = None) -> CudaModule:
    """A module of CUDA kernels, from their text or from the path of a file."""
    return CudaModule(Source("cuda", source_text(source))).define(**defines or {})


def c(
    source: str | Path,
    defines: Mapping[str, object] | None = None,
    *,
    flags: str | Sequence[str] = (),
    threads: int | None = None,
) -> CModule:
    """A module of C functions. `flags` go to the compiler; OpenMP gets `threads`, or every core."""
    if threads is not None and threads < 1:
        raise UsageError(f"threads is {threads}; it must be at least 1.")
    words = tuple(shlex.split(flags) if isinstance(flags, str) else flags)
    return CModule(Source("c", source_text(source), (), words, threads)).define(**defines or {})


def source_text(source: str | Path) -> str:
    """The same text however an editor saved it, so that its measurements are found."""
    text = read_text(source) if isinstance(source, Path) else source
    return re.sub(r"[ \t]*(\r\n?|\n)", "\n", text.removeprefix("\ufeff")).rstrip() + "\n"


def _macro(name: str, value: object) -> str:
    if not name.isidentifier():
        raise UsageError(f"{name!r} cannot be the name of a macro.")
    value = value.item() if isinstance(value, np.generic) else value
    return str(int(value)) if isinstance(value, bool) else str(value)


def _size(value: Any, what: str) -> Size:
    if type(value) is int:
        return value, 1, 1
    sizes = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not 1 <= len(sizes) <= 3:
        raise fault("launch", f"The {what} is {value!r}, but has one to three sizes: (x, y, z).")
    x, y, z = (*sizes, 1, 1)[:3]
    if type(x) is type(y) is type(z) is int:
        return x, y, z
    return whole(x, f"{what} x"), whole(y, f"{what} y"), whole(z, f"{what} z")


def _argument(value: Any) -> Argument:
    if value is None:
        return value
    if isinstance(value, Array):
        return view_of(value)
    if isinstance(value, np.ndarray | np.void) and value.nbytes <= MAX_STRUCTURE:
        return {"hex": value.tobytes().hex()}
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    # Refused later, when the compiler has told us the parameter's name and type.
    kind = type(value)
    return f"a {kind.__module__}.{kind.__name__}".replace("builtins.", "")
