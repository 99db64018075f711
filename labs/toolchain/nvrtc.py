"""CUDA C++ to a cubin, with NVRTC."""

import difflib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gpulab import units
from gpulab.errors import Finding, SolutionError, UnavailableError
from gpulab.machine.gpu import DEFAULT_SHARED
from gpulab.plan.model import Source
from gpulab.toolchain import diagnostics, scanning
from gpulab.toolchain.compiled import Compiled, Constant, Function, Parameter, cached, dtype_name

PROBE = Path(__file__).with_name("probe.cuh").read_text()
PRELUDE = Path(__file__).with_name("prelude.cuh").read_text()
# NVRTC lacks these, and the prelude stands in for them, so including one does nothing.
C_HEADERS = ("assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string")
HOST_HEADERS = [*(f"{h}.h" for h in C_HEADERS), *(f"c{h}" for h in C_HEADERS), "algorithm"]


@cache
def library() -> Any:
    try:
        from cupy_backends.cuda.libs import nvrtc

        nvrtc.getVersion()
    except Exception as error:  # a missing library surfaces as one of several types
        raise UnavailableError(
            f"CUDA cannot be compiled here ({str(error).strip().splitlines()[0]}). On Linux, "
            "`make install` or the package's `compile` extra adds CuPy and NVRTC; they need no GPU."
        ) from None
    return nvrtc


def version() -> tuple[int, int]:
    major, minor = library().getVersion()
    return major, minor


def compile_cuda(
    source: Source, arch: int, kernels: Sequence[str] = (), constants: Sequence[str] = ()
) -> Compiled:
    diagnostics.refuse_hidden_changes(source)
    if arch not in library().getSupportedArchs():
        wanted = 12 if arch < 75 else 13
        raise UnavailableError(
            f"NVRTC {version()[0]}.{version()[1]} cannot compile for sm_{arch}. "
            f"Run `make install CUDA={wanted}`."
        )
    options = _options(arch)
    identity = [_unit(source), options, kernels, constants, version(), PROBE]
    return cached(identity, lambda: _compile(source, options, kernels, constants))


def _unit(source: Source) -> str:
    """Macros go here and not in options, where a name such as T would break NVRTC's own header."""
    macros = "".join(f"#define {name} {value}\n" for name, value in source.defines)
    return f'#line 1 "prelude"\n{PRELUDE}{macros}#line 1 "{diagnostics.FILE}"\n{source.text}'


def _options(arch: int) -> list[str]:
    # -default-device lets plain helpers and constants stand beside the kernels.
    options = [f"-arch=sm_{arch}", "-std=c++17", "-lineinfo", "-default-device", "-Xptxas=-v"]
    if version() >= (12, 9):
        options.append("--no-cache")  # a hit in NVRTC's own cache would omit the register report
    return options + [f"-I{folder}" for folder in _header_folders()]


@cache
def _header_folders() -> list[str]:
    from cuda.pathfinder import find_nvidia_header_directory

    found = (find_nvidia_header_directory(part) for part in ("cudart", "nvcc", "cccl"))
    return list(dict.fromkeys(folder for folder in found if folder))


def _compile(
    source: Source, options: list[str], kernels: Sequence[str], constants: Sequence[str]
) -> Compiled:
    probes = {name: f"&gpulab_probe<decltype(gpulab_parameters(&{name}))>" for name in kernels}
    probes |= {name: f"&gpulab_probe<gpulab_variable<decltype({name})>>" for name in constants}
    expressions = [f"&{name}" for name in probes] + list(probes.values())
    text = f'{_unit(source)}#line 1 "gpulab_probe"\n{PROBE}'
    binary, log, lowered = _run(text, options, expressions)
    if binary is None:
        raise SolutionError(*_explain(source, options, kernels, constants, log))

    def codes(name: str) -> list[int]:
        return [int(code) for code in re.findall(r"Lx(\d+)E", lowered[probes[name]])]

    functions = {}
    for name in kernels:
        symbol = lowered[f"&{name}"]
        named = zip(_parameter_names(source, name, len(codes(name))), codes(name), strict=True)
        parameters = tuple(_parameter(*pair) for pair in named)
        functions[name] = Function(symbol, parameters, **_resources(log, symbol))
        if functions[name].shared > DEFAULT_SHARED:  # NVRTC 12 leaves this for the launch to refuse
            raise SolutionError(diagnostics.too_much_static_shared(functions[name].shared))
    variables = {
        name: Constant(lowered[f"&{name}"], _parameter(name, codes(name)[0]), codes(name)[1])
        for name in constants
    }
    return Compiled(binary, functions, variables, diagnostics.warnings_in(log))


def _run(
    text: str, options: list[str], expressions: list[str]
) -> tuple[bytes | None, str, dict[str, str]]:
    nvrtc = library()
    names = [name.encode() for name in HOST_HEADERS]
    program = nvrtc.createProgram(text, diagnostics.FILE, [b"\n"] * len(names), names)
    try:
        for expression in expressions:
            nvrtc.addNameExpression(program, expression)
        try:
            nvrtc.compileProgram(program, options)
        except nvrtc.NVRTCError:
            return None, nvrtc.getProgramLog(program), {}
        lowered = {e: nvrtc.getLoweredName(program, e) for e in expressions}
        # Only the PTX tells of __launch_bounds__, so it joins the report.
        report = nvrtc.getProgramLog(program) + nvrtc.getPTX(program).decode(errors="replace")
        # CuPy drops the cubin's last byte, a zero, taking it for a terminator.
        return nvrtc.getCUBIN(program) + b"\0", report, lowered
    finally:
        nvrtc.destroyProgram(program)


def _explain(
    source: Source, options: list[str], kernels: Sequence[str], constants: Sequence[str], log: str
) -> list[Finding]:
    """Errors in the text itself come first: a missing brace would otherwise blame the probe."""
    binary, own_log, _ = _run(_unit(source), options, [])
    if binary is None:
        ending = re.search(r"At end of source: error: (.*)", own_log)
        last = f"\n{diagnostics.FILE}({source.text.count(chr(10))}): error: "
        own_log += f"{last}{ending[1]} at the end of the source" if ending else ""
        return diagnostics.errors_in(own_log, source) or [diagnostics.unplaced_error(own_log)]
    if in_templates := diagnostics.errors_in(log, source):
        return in_templates
    known = scanning.kernel_names(source.text)
    for name in [*kernels, *constants]:
        if _run(_unit(source), options, [f"&{name}"])[0] is None and "ptxas" not in log:
            return [Finding("compile", _unknown_name(name, known, name in kernels))]
    return [diagnostics.unplaced_error(log)]


def _unknown_name(name: str, known: list[str], is_kernel: bool) -> str:
    if not is_kernel:
        return f"set_constant names {name}, but the source has no __constant__ array of that name."
    if _plain(name) in known:
        return (
            f"{name} does not name one kernel. For a template, give its arguments: "
            f'module["{_plain(name)}<...>"]. For a kernel in a namespace, give that: '
            f'module["space::{_plain(name)}"]. '
            "Overloaded kernels need names of their own."
        )
    close = difflib.get_close_matches(name, known, n=1)
    has = f"its kernels are {units.listing(known)}" if known else "it has no __global__ function"
    guess = f" Did you mean {close[0]}?" if close else ""
    return f"The launcher calls {name}, which is not a kernel of this source: {has}.{guess}"


def _plain(name: str) -> str:
    return name.partition("<")[0].rpartition("::")[2].strip()


def _parameter_names(source: Source, kernel: str, count: int) -> list[str]:
    names = scanning.parameter_names(scanning.definitions(source.text).get(_plain(kernel), ""))
    return names if len(names) == count else [f"number {i + 1}" for i in range(count)]


def _parameter(name: str, code: int) -> Parameter:
    dtype = dtype_name(chr(code >> 48 & 0xFF), code >> 40 & 0xFF)
    return Parameter(name, bool(code >> 56), dtype, code & 0xFFFFFF, code >> 24 & 0xFFFF)


def _resources(log: str, symbol: str) -> dict[str, int]:
    report = log.partition(f"Compiling entry function '{symbol}'")[2].partition("Compiling")[0]
    patterns = {
        "registers": r"Used (\d+) registers",
        "shared": r"(\d+) bytes smem",
        "local": r"(\d+) bytes stack frame",
        "spills": r"(\d+) bytes spill stores",
    }
    found = {k: int(m[1]) for k, pattern in patterns.items() if (m := re.search(pattern, report))}
    bounds = re.search(rf"\.entry {re.escape(symbol)}\([^{{]*\.maxntid (\d+)", log)
    return found | {"max_threads": int(bounds[1])} if bounds else found
