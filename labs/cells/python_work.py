"""Solutions that really are Python: what identifies them, and how they reach their process."""

import base64
import dis
import hashlib
import io
import linecache
import sys
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import cloudpickle

from gpulab.errors import fault

CACHED = type(lru_cache(len))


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


def fingerprint(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """Covers the function's code and all that it refers to, but not which file or cell it is in."""
    return hashlib.sha256(
        repr([_value(function, set()), _value(options, set())]).encode()
    ).hexdigest()


def _value(value: Any, seen: set[int]) -> Any:
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, type) and _is_from_a_cell(value):
        return _class(value, seen)
    if _is_cached_in_a_cell(value):
        return ["cached", _value(value.__wrapped__, seen)]
    if isinstance(value, staticmethod | classmethod | property):
        return _value(value.fget if isinstance(value, property) else value.__func__, seen)
    if not isinstance(value, types.FunctionType):
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    if id(value) in seen:
        return value.__name__
    seen.add(id(value))
    used = [value.__globals__[n] for n in _names(value.__code__) if n in value.__globals__]
    used += [cell.cell_contents for cell in value.__closure__ or ()]
    used += [value.__defaults__, value.__kwdefaults__]
    return [_code(value.__code__), [_value(item, seen) for item in used]]


def _is_from_a_cell(value: Any) -> bool:
    return value.__module__ == "__main__" or value.__module__ not in sys.modules


def _class(cls: type, seen: set[int]) -> Any:
    """Its pickle would not do: that names the cell, and differs from one process to the next."""
    if id(cls) in seen:
        return cls.__name__
    seen.add(id(cls))
    members = [
        (name, _value(member, seen))
        for name, member in vars(cls).items()
        if isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc_"))
    ]
    return [members, [_value(base, seen) for base in cls.__bases__]]


def _code(code: types.CodeType) -> list[Any]:
    constants = [_code(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _names(code: types.CodeType) -> list[str]:
    inner = (c for c in code.co_consts if isinstance(c, types.CodeType))
    return [*code.co_names, *(name for c in inner for name in _names(c))]
