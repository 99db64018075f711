"""Solutions that really are Python: what identifies them, and how they reach their process."""

import base64
import hashlib
import linecache
import types
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import cloudpickle

from gpulab.errors import fault


def pickled(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """The function with its source lines, which the worker quotes when it raises."""
    filename = getattr(getattr(function, "__code__", None), "co_filename", "")
    try:
        parcel = cloudpickle.dumps((partial(function, **options), linecache.getlines(filename)))
    except Exception as error:
        message = f"forward runs in a process of its own, and cannot be sent there: {error}."
        raise fault("argument", f"{message} Keep it to plain functions and values.") from None
    return base64.b64encode(parcel).decode()


def fingerprint(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """Covers the function's code and all that it refers to, but not which file or cell it is in."""
    return hashlib.sha256(
        repr([_value(function, set()), _value(options, set())]).encode()
    ).hexdigest()


def _value(value: Any, seen: set[int]) -> Any:
    if isinstance(value, types.ModuleType):
        return value.__name__
    if not isinstance(value, types.FunctionType):
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    if id(value) in seen:
        return value.__name__
    seen.add(id(value))
    used = [value.__globals__[n] for n in _names(value.__code__) if n in value.__globals__]
    used += [cell.cell_contents for cell in value.__closure__ or ()]
    used += [value.__defaults__, value.__kwdefaults__]
    return [_code(value.__code__), [_value(item, seen) for item in used]]


def _code(code: types.CodeType) -> list[Any]:
    constants = [_code(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _names(code: types.CodeType) -> list[str]:
    inner = (c for c in code.co_consts if isinstance(c, types.CodeType))
    return [*code.co_names, *(name for c in inner for name in _names(c))]
