"""CUDA C++ to a cubin, with NVRTC."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gpulab.errors import Finding, SolutionError, UnavailableError
from gpulab.machine.gpu import DEFAULT_SHARED
from gpulab.plan.model import Source
from gpulab.toolchain import diagnostics, signatures
from gpulab.toolchain.compiled import Compiled, Function, cached

PROBE = Path(__file__).with_name("probe.cuh").read_text()
PRELUDE = Path(__file__).with_name("prelude.cuh").read_text()
MMA_HEADER, MMA_CALL = "gpulab_mma.h", r"\bmma\s*\("
MMA = Path(__file__).with_name("mma.cuh").read_text()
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
    # Only a target with an "a" has Hopper's own instructions, and its code runs on no later GPU.
    options = _options("90a" if arch == 90 and "wgmma" in source.text else str(arch))
    identity = [unit(source), options, kernels, constants, version(), PROBE, MMA]
    return cached(identity, lambda: _compile(source, options, kernels, constants))


def unit(source: Source) -> str:
    """Macros go here and not in options, where a name such as T would break NVRTC's own header."""
    macros = "".join(f"#define {name} {value}\n" for name, value in source.defines)
    return f'#line 1 "prelude"\n{PRELUDE}{macros}#line 1 "{diagnostics.FILE}"\n{source.text}'


def _options(arch: str) -> list[str]:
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
    text = f'{unit(source)}#line 1 "gpulab_probe"\n{PROBE}'
    binary, log, lowered = _run(text, options, expressions)
    if binary is None:
        raise SolutionError(*_explain(source, options, kernels, constants, log))

    codes = {name: signatures.codes(lowered[probe]) for name, probe in probes.items()}
    functions = {}
    for name in kernels:
        symbol, parameters = lowered[f"&{name}"], signatures.parameters(source, name, codes[name])
        functions[name] = Function(symbol, parameters, **_resources(log, symbol))
        if functions[name].shared > DEFAULT_SHARED:  # NVRTC 12 leaves this for the launch to refuse
            raise SolutionError(diagnostics.too_much_static_shared(functions[name].shared))
    variables = {
        name: signatures.constant(name, lowered[f"&{name}"], codes[name]) for name in constants
    }
    return Compiled(binary, functions, variables, diagnostics.warnings_in(log))


def _run(
    text: str, options: list[str], expressions: list[str]
) -> tuple[bytes | None, str, dict[str, str]]:
    nvrtc = library()
    headers = dict.fromkeys(HOST_HEADERS, "\n") | {MMA_HEADER: MMA}
    names, texts = ([part.encode() for part in parts] for parts in (headers, headers.values()))
    program = nvrtc.createProgram(text, diagnostics.FILE, texts, names)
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
    binary, own_log, _ = _run(unit(source), options, [])
    if binary is None:
        ending = re.search(r"At end of source: error: (.*)", own_log)
        last = f"\n{diagnostics.FILE}({source.text.count(chr(10))}): error: "
        own_log += f"{last}{ending[1]} at the end of the source" if ending else ""
        return diagnostics.errors_in(own_log, source) or [diagnostics.unplaced_error(own_log)]
    if in_templates := diagnostics.errors_in(log, source):
        return in_templates
    for name in [*kernels, *constants]:
        if _run(unit(source), options, [f"&{name}"])[0] is None and "ptxas" not in log:
            return [Finding("compile", diagnostics.unknown_name(name, source, name in kernels))]
    return [diagnostics.unplaced_error(log)]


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
