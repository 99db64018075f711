"""Matching a call's arguments to the parameters that the compiler found."""

import struct

import numpy as np

from gpulab import units
from gpulab.errors import SolutionError, fault
from gpulab.plan.model import Argument, Call, Launch, Plan, View
from gpulab.toolchain.compiled import Function, Parameter

# A pointer into a buffer, or the bytes of a value.
Bound = View | bytes

NULL = bytes(8)


class _Mismatch(Exception):
    pass


def bind_arguments(
    step: Launch | Call, function: Function, plan: Plan, seen: dict[tuple[int, object], Bound]
) -> list[Bound]:
    """`seen` remembers this function's converted integers, which a long plan repeats."""
    parameters = function.parameters
    if len(step.args) != len(parameters):
        raise _wrong_count(step, parameters)
    bound = []
    for position, value in enumerate(step.args):
        repeatable = type(value) is int
        converted = seen.get((position, value)) if repeatable else None
        if converted is None:
            parameter = parameters[position]
            try:
                converted = (_pointer if parameter.pointer else _value)(value, parameter, plan)
            except _Mismatch as mismatch:
                message = f"Parameter {parameter.name} of {step.name} {mismatch}"
                raise fault("argument", message) from None
            if repeatable:
                seen[position, value] = converted
        bound.append(converted)
    return bound


def _wrong_count(step: Launch | Call, parameters: tuple[Parameter, ...]) -> SolutionError:
    names = [parameter.name for parameter in parameters]
    left_over = names[len(step.args) :]
    return fault(
        "argument",
        f"{step.name}({', '.join(names)}) takes {units.count(len(names), 'argument')}, but the "
        f"launcher passes {len(step.args)}."
        + f" Nothing is left for {units.listing(left_over)}."
        * bool(left_over),
    )


def _pointer(value: Argument, parameter: Parameter, plan: Plan) -> Bound:
    if value is None:
        return NULL
    if not isinstance(value, View):
        advice = "Are the arguments in the order of the parameters?"
        if isinstance(value, dict | str):
            advice = "Pass the launcher's own arrays, or scratch from gpulab.empty."
        raise _Mismatch(f"is a pointer, but is given {_describe(value, plan)}. {advice}")
    if not value.contiguous:
        raise _Mismatch(
            f"is given a strided view of {plan.buffers[value.buffer].name}, but a pointer carries "
            "no strides. Pass the whole array, x[b] or x[a:b], and index it in the kernel."
        )
    if parameter.dtype not in (None, value.dtype) and not _same_but_for_sign(parameter, value):
        raise _Mismatch(
            f"points to {parameter.dtype}, but is given {_describe(value, plan)}. "
            "The bytes would be misread, so change one of the two."
        )
    if value.offset % parameter.alignment:
        raise _Mismatch(
            f"must be aligned to {parameter.alignment} bytes, but its view starts "
            f"{value.offset:,} bytes into {plan.buffers[value.buffer].name}."
        )
    return value


def _same_but_for_sign(parameter: Parameter, view: View) -> bool:
    return str(parameter.dtype).removeprefix("u") == view.dtype.removeprefix("u")


def _value(value: Argument, parameter: Parameter, plan: Plan) -> Bound:
    if parameter.dtype is None or parameter.size != np.dtype(parameter.dtype).itemsize:
        raw = bytes.fromhex(value["hex"]) if isinstance(value, dict) else b""
        if len(raw) != parameter.size:
            raise _Mismatch(
                f"is a structure of {parameter.size} bytes, but is given "
                f"{_describe(value, plan)}. Pass a NumPy array or record of that size."
            )
        return raw
    if isinstance(value, View) or not isinstance(value, int | float):
        raise _Mismatch(
            f"is one {parameter.dtype}, but is given {_describe(value, plan)}. "
            "Are the arguments in the order of the parameters?"
        )
    dtype = np.dtype(parameter.dtype)
    if dtype.kind != "f":
        if not float(value).is_integer():
            raise _Mismatch(f"is {dtype}, but is given {value!r}, which is not a whole number.")
        value = int(value)
    try:
        return struct.pack(dtype.char, value)
    except (struct.error, OverflowError):
        wider = "double" if dtype.kind == "f" else "long long"
        raise _Mismatch(f"is {dtype}, which cannot hold {value:,}. Declare it {wider}.") from None


def _describe(value: Argument, plan: Plan) -> str:
    if isinstance(value, View):
        return f"the {value.dtype} array {plan.buffers[value.buffer].name}"
    if isinstance(value, dict):
        return f"a NumPy array of {len(value['hex']) // 2} bytes"
    return value if isinstance(value, str) else repr(value)
