"""C to a shared library, with the system's compiler."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from gpulab import units
from gpulab.errors import SolutionError, fault
from gpulab.machine import cpu
from gpulab.plan.libraries import library_of
from gpulab.plan.model import Source
from gpulab.toolchain import blas, diagnostics, host, scanning
from gpulab.toolchain.compiled import Compiled, Function, Parameter, cached, dtype_name

PROBE = Path(__file__).with_name("probe.h").read_text()
NO_OPENMP = "This C compiler has no OpenMP, so parallel loops run on one thread."


@cache
def compiler() -> list[str]:
    return host.find("CC", ("cc", "gcc", "clang"), "There is no C compiler here.")


@cache
def version() -> str:
    return _run(["--version"]).stdout.partition("\n")[0]


@cache
def has_openmp() -> bool:
    return _accepts("-fopenmp")


def compile_c(source: Source, functions: Sequence[str] = ()) -> Compiled:
    diagnostics.refuse_hidden_changes(source)
    if library_of(source):
        source = replace(source, flags=(*source.flags, *blas.find().flags))
    if source.flags:  # they may name headers and libraries, which can change unseen
        return _compile(source, functions)
    # -march=native makes the library unfit for another processor that shares this home folder.
    machine = [asdict(cpu.processor()), compiler(), version()]
    identity = [source.identity(), functions, machine, PROBE, _flags()]
    return cached(identity, lambda: _compile(source, functions))


def _compile(source: Source, functions: Sequence[str]) -> Compiled:
    defined = scanning.definitions(_preprocessed(source))
    names = {f: scanning.parameter_names(defined[f]) for f in functions if f in defined}
    probes = "".join(_probe(f, defined[f], parameters) for f, parameters in names.items())
    binary, log = _build(source, f'#line 1 "gpulab_probe"\n{PROBE}{probes}')
    if binary is None:
        own_binary, own_log = _build(source, "")
        log = own_log if own_binary is None else log
        raise SolutionError(
            *diagnostics.errors_in(log, source) or [diagnostics.unplaced_error(log)]
        )
    for missing in (f for f in functions if f not in defined):
        has = f"it defines {units.listing(list(defined))}" if defined else "it defines none"
        raise fault(
            "compile", f"The launcher calls {missing}, not a function of this source: {has}."
        )
    found = {f: Function(f"gpulab_address_{f}", _parameters(binary, f, names[f])) for f in names}
    serial = "omp parallel" in source.text and not has_openmp()
    return Compiled(binary, found, {}, diagnostics.warnings_in(log) + (f":{NO_OPENMP}",) * serial)


def _defines(source: Source) -> list[str]:
    return [f"-D{name}={value}" for name, value in source.defines]


def _preprocessed(source: Source) -> str:
    """The source's own lines as the compiler sees them: macros expanded, dead branches gone."""
    output = _run([*_flags(), *_defines(source), *source.flags, "-E", "-x", "c", "-"], source.text)
    parts = re.split(r'^# \d+ "([^"]*)".*$', output.stdout, flags=re.MULTILINE)
    return "".join(
        text for file, text in zip(parts[1::2], parts[2::2], strict=True) if file == "<stdin>"
    )


def _build(source: Source, appendix: str) -> tuple[bytes | None, str]:
    with tempfile.TemporaryDirectory() as folder:
        text, library = Path(folder, f"{diagnostics.FILE}.c"), Path(folder, "library.so")
        text.write_text(source.text + appendix, encoding="utf-8")
        done = _run(
            [*_flags(), *_defines(source), str(text), "-o", str(library), *source.flags, "-lm"]
        )
        log = done.stderr.replace(f"{folder}/", "")
        return library.read_bytes() if done.returncode == 0 else None, log


@cache
def _flags() -> list[str]:
    # No -ffast-math: the compiler must add in the order written, which chapter 6 relies on.
    flags = ["-std=gnu11", "-O3", "-fPIC", "-shared", "-Werror=implicit-function-declaration"]
    flags.append("-fgnu89-inline")  # so that a plain `inline` function links
    flags += [flag for flag in ("-march=native", "-mcpu=native") if _accepts(flag)][:1]
    if has_openmp():
        flags.append("-fopenmp")
    else:
        flags += [f"-I{Path(__file__).with_name('serial')}"]
        flags += ["-fopenmp-simd"] * _accepts("-fopenmp-simd")
    # Without -Bsymbolic, a function called `read` or `index` would resolve to the C library's.
    return flags + ["-Wl,--no-undefined", "-Wl,-Bsymbolic"] * (sys.platform == "linux")


def _accepts(flag: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        arguments = [flag, "-Werror", "-x", "c", "-", "-o", f"{folder}/program"]
        return _run(arguments, "int main(void) { return 0; }").returncode == 0


def _run(arguments: list[str], text: str = "") -> subprocess.CompletedProcess[str]:
    return host.run([*compiler(), *arguments], text)


def _marker(function: str) -> bytes:
    return f"gpulab types of {function}:".encode()


def _probe(function: str, listed: str, names: list[str]) -> str:
    """Code that leaves the types of `function`'s parameters in the library, behind a marker."""
    codes = [*map(str, _marker(function)), *(f"GPULAB_TYPE({name})" for name in names)]
    return (
        f"void* gpulab_address_{function} = (void*){function};\n"
        f"const char* gpulab_types_{function}({listed}) {{\n"
        f"  static const char gpulab_codes[] = {{{', '.join(codes)}}};\n"
        "  return gpulab_codes;\n}\n"
    )


def _parameters(binary: bytes, function: str, names: list[str]) -> tuple[Parameter, ...]:
    codes = binary.partition(_marker(function))[2]
    triples = zip(names, codes[0::3], codes[1::3], codes[2::3], strict=False)
    return tuple(
        Parameter(name, bool(pointer), dtype_name(chr(kind), size), size, size)
        for name, pointer, kind, size in triples
    )
