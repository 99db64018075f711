"""Solutions that really are Python: what identifies them, and how they reach their process."""

import base64
import dis
import hashlib
import inspect
import io
import linecache
import re
import sys
import sysconfig
import types
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cloudpickle

from gpulab.errors import fault

CACHED = type(lru_cache(len))
READS_A_GLOBAL = r"LOAD_(NAME|GLOBAL|FROM_DICT_OR_GLOBALS)"
INSTALLED = {"site-packages", "dist-packages"}


def pickled(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """The function with its source lines, which the worker quotes when it raises."""
    filename = getattr(getattr(function, "__code__", None), "co_filename", "")
    try:
        whole = _WithClassNames(partial(function, **options))
        _Pickler(parcel := io.BytesIO()).dump((whole, linecache.getlines(filename)))
    except Exception as error:
        message = f"forward runs in a process of its own, and cannot be sent there: {error}."
        raise fault("argument", f"{message} Keep it to plain functions and values.") from None
    return base64.b64encode(parcel.getvalue()).decode()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if _is_cached_in_a_cell(value):  # which would go by a name that only the notebook knows
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _is_cached_in_a_cell(value: Any) -> bool:
    return isinstance(value, CACHED) and _is_from_a_cell(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


@dataclass
class _WithClassNames:
    """cloudpickle leaves out the globals that only the body of a class inside a function uses."""

    call: "partial[Any]"

    def __reduce__(self) -> tuple[Any, ...]:
        function = self.call.func
        if not isinstance(function, types.FunctionType):
            return _given, (self.call, {})
        names = _class_names(function.__code__) & set(function.__globals__) - {"__name__"}
        return _given, (self.call, {name: function.__globals__[name] for name in names})


def _given(call: "partial[Any]", names: dict[str, Any]) -> "partial[Any]":
    getattr(call.func, "__globals__", {}).update(names)
    return call


def _class_names(code: types.CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_NAME"}
    return own.union(*(_class_names(c) for c in code.co_consts if isinstance(c, types.CodeType)))


def fingerprint(
    function: Callable[..., Any], options: Mapping[str, Any], portable: bool = False
) -> str:
    """Covers the function's code and all that it refers to, but not which file or cell it is in.

    A `portable` one is of the source text, since bytecode differs with the version of Python.
    """
    parts = [_Walk(portable).value(function), _Walk(portable).value(options)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class _Walk:
    def __init__(self, portable: bool) -> None:
        self._portable, self._seen = portable, set[int]()

    def value(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return value.__name__
        if isinstance(value, type) and _is_from_a_cell(value):
            return self._class(value)
        if _is_cached_in_a_cell(value):
            return ["cached", self.value(value.__wrapped__)]
        if isinstance(value, staticmethod | classmethod | property):
            return self.value(value.fget if isinstance(value, property) else value.__func__)
        if isinstance(value, types.FunctionType):
            is_named = self._portable and _is_installed(value) and not _is_from_a_cell(value)
            return value.__qualname__ if is_named else self._function(value)
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()

    def _function(self, function: types.FunctionType) -> Any:
        if id(function) in self._seen:
            return function.__name__
        self._seen.add(id(function))
        code = _code(function.__code__)
        if self._portable:
            with suppress(OSError):  # not every function has a source
                code = inspect.getsource(function.__code__).splitlines()
        names = sorted(name for name in _names(function.__code__) if not name.startswith("__"))
        found = {name: function.__globals__[name] for name in names if name in function.__globals__}
        # IPython puts an `open` of its own in a notebook's globals.
        used = [v for name, v in found.items() if name != "open" or _is_from_a_cell(v)]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        used += [function.__defaults__, function.__kwdefaults__]
        return [code, [self.value(item) for item in used]]

    def _class(self, cls: type) -> Any:
        """Its pickle would not do: that names the cell, and differs from process to process."""
        if id(cls) in self._seen:
            return cls.__name__
        self._seen.add(id(cls))
        members = [
            (name, self.value(member))
            for name, member in vars(cls).items()
            if isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc_"))
        ]
        return [members, [self.value(base) for base in cls.__bases__]]


def _is_from_a_cell(value: Any) -> bool:
    return value.__module__ == "__main__" or value.__module__ not in sys.modules


def _code(code: types.CodeType) -> list[Any]:
    constants = [_code(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _names(code: types.CodeType) -> set[str]:
    """The globals that it reads. An attribute's name may be that of an unrelated one."""
    steps = (s for s in dis.get_instructions(code) if re.fullmatch(READS_A_GLOBAL, s.opname))
    inner = (_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return {step.argval for step in steps}.union(*inner)


def _is_installed(function: types.FunctionType) -> bool:
    """Whether it is a library's, whose text differs from one computer to the next."""
    path = Path(function.__code__.co_filename)
    return path.is_relative_to(sysconfig.get_path("stdlib")) or bool(INSTALLED & set(path.parts))
