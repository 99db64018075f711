"""Reading the codes that probe.cuh has a compiler spell out in a mangled name."""

import re
from collections.abc import Sequence

from gpulab.plan.model import Source
from gpulab.toolchain import scanning
from gpulab.toolchain.compiled import Constant, Parameter, dtype_name


def codes(symbol: str) -> list[int]:
    return [int(code) for code in re.findall(r"Lx(\d+)E", symbol)]


def parameters(source: Source, kernel: str, codes: Sequence[int]) -> tuple[Parameter, ...]:
    listed = scanning.definitions(source.text).get(scanning.plain_name(kernel), "")
    names = scanning.parameter_names(listed)
    if len(names) != len(codes):
        names = [f"number {i + 1}" for i in range(len(codes))]
    return tuple(map(_parameter, names, codes))


def constant(name: str, symbol: str, codes: Sequence[int]) -> Constant:
    return Constant(symbol, _parameter(name, codes[0]), codes[1])


def _parameter(name: str, code: int) -> Parameter:
    dtype = dtype_name(chr(code >> 48 & 0xFF), code >> 40 & 0xFF)
    size, alignment = code & 0xFFFFFF, code >> 24 & 0xFFFF
    return Parameter(name, bool(code >> 56), dtype, size, alignment, read_only=bool(code >> 57))
