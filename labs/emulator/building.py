"""A CUDA source as a library for the emulator's runtime."""

import contextlib
import difflib
import hashlib
import json
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gpulab.emulator import assembly, compiler, support, tokens
from gpulab.emulator.assembly import Site
from gpulab.emulator.rewriting import rewrite
from gpulab.emulator.support import NeedsGpuError
from gpulab.errors import Finding, GpulabError, SolutionError
from gpulab.plan.model import Source
from gpulab.toolchain import diagnostics, nvrtc, signatures
from gpulab.toolchain.compiled import Compiled, Function

INCLUDE = compiler.HERE / "include"
EMPTY_HEADERS = [
    *nvrtc.HOST_HEADERS,
    *("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"),
    # Including these is harmless. support.py refuses their use.
    *("mma.h", "cooperative_groups.h", "cuda_pipeline.h", "cuda_bf16.h"),
]
MODULE = [
    *compiler.LANGUAGE,
    *("-fPIC", "-fvisibility=hidden", "-fno-threadsafe-statics", "-fno-math-errno"),
    *("-fno-stack-protector", "-w", "-Wno-narrowing"),
]
SANITIZERS = "-fsanitize=thread,alignment,integer-divide-by-zero"
WATCHED_BY_GCC = [f"{SANITIZERS},bounds-strict", "-fsanitize-coverage=trace-pc", "-g1"]
WATCHED_BY_CLANG = [
    f"{SANITIZERS},array-bounds",
    *("-fsanitize-coverage=bb,no-prune,trace-pc", "-gline-tables-only"),
    *("-mllvm", "-tsan-instrument-read-before-write"),
]
# So that a variable which is read before it is set never happens to hold zero.
POISON_LOCALS = "-ftrivial-auto-var-init=pattern"
UNDECLARED = re.compile(r"'(\w+)' was not declared|undeclared identifier '(\w+)'")
NO_HEADER = re.compile(r"(\S+): No such file|'(\S+)' file not found")


@dataclass(frozen=True)
class Build:
    source: Source
    kernels: Sequence[str]
    constants: Sequence[str]
    library: Path
    sites: list[Site]
    names: list[str]  # of the declarations that rewriting.py numbered
    code: dict[int, str]  # each line as it was compiled
    codes: list[list[int]]  # of each kernel's parameters, then of each constant

    def compiled(self) -> Compiled:
        """The kernels' signatures, for where there is no NVRTC to give them."""
        codes = dict(zip([*self.kernels, *self.constants], self.codes, strict=True))
        return Compiled(
            b"",
            {k: Function(k, signatures.parameters(self.source, k, codes[k])) for k in self.kernels},
            {name: signatures.constant(name, name, codes[name]) for name in self.constants},
        )


def build(
    source: Source, kernels: Sequence[str], constants: Sequence[str], arch: int, watched: bool
) -> Build:
    """With every access shown to the runtime if `watched`; otherwise optimised."""
    diagnostics.refuse_hidden_changes(source)
    text = _unit(source, kernels, constants, arch)
    name = hashlib.sha256(f"{watched}{text}".encode()).hexdigest()[:32]
    library = compiler.folder() / f"{name}.so"
    empty = Build(source, kernels, constants, library, [], [], {}, [])
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        kept = json.loads(library.with_suffix(".json").read_bytes())
        kept["sites"] = [Site(**site) for site in kept["sites"]]
        kept["code"] = {int(line): code for line, code in kept["code"].items()}
        library.stat()
        return replace(empty, **kept)
    with tempfile.TemporaryDirectory() as folder:
        try:
            built = _build(empty, text, watched, Path(folder))
        except NeedsGpuError as error:
            raise replace(error, source=source) from None
    kept = {key: value for key, value in asdict(built).items() if value != asdict(empty)[key]}
    compiler.keep(library.with_suffix(".json"), json.dumps({"sites": [], "code": {}} | kept))
    return built


def _unit(source: Source, kernels: Sequence[str], constants: Sequence[str], arch: int) -> str:
    codes = [f"decltype(gpulab_parameters(&{name}))" for name in kernels]
    codes += [f"gpulab_variable<gpulab_shape<decltype({name})>::plain>" for name in constants]
    launch = "[](char** gpulab_given) GPULAB_UNSEEN {{ gpulab_launch(&{}, gpulab_given); }}"
    tables = {
        "void (*gpulab_kernels[])(char**)": [launch.format(name) for name in kernels],
        "void* gpulab_constants[]": [f"(void*)&{name}" for name in constants],
        "char* gpulab_signatures[]": [f"&gpulab_signature<{n}, {c}>" for n, c in enumerate(codes)],
    }
    return (
        f'#define __CUDA_ARCH__ {arch}0\n#include "library.h"\n#include "launching.h"\n'
        f'{nvrtc.unit(source)}#line 1 "gpulab_probe"\n#undef __device__\n#define __device__\n'
        f"{nvrtc.PROBE}#pragma GCC visibility push(default)\n"
    ) + "".join(f"{table} = {{{', '.join([*rows, '0'])}}};\n" for table, rows in tables.items())


def _build(empty: Build, text: str, watched: bool, folder: Path) -> Build:
    for header in EMPTY_HEADERS:
        (folder / header).touch()
    (folder / "unit.cpp").write_text(text, encoding="utf-8")
    flags = [*compiler.LANGUAGE, "-w", "-nostdinc", "-I.", f"-I{INCLUDE}"]
    preprocessed = compiler.run([*flags, "-E", "unit.cpp"], folder)
    if preprocessed.returncode:
        raise _refusal(empty, preprocessed.stderr)
    for thorough in dict.fromkeys([watched, False]):
        rewritten = rewrite(preprocessed.stdout, watched, thorough)
        (folder / "unit.ii").write_text(rewritten.text, encoding="utf-8")
        if not (log := _to_assembly(watched, folder)):
            break
    else:
        raise _refusal(empty, log)
    code: dict[int, str] = {}
    for _, number, line in tokens.own_lines(rewritten.text):
        code[number] = code.get(number, "") + line
    text = (folder / "unit.s").read_text(errors="replace")
    text, sites = assembly.label_sites(text, code) if watched else (text, [])
    (folder / "unit.s").write_text(text, errors="replace")
    unresolved = ["-undefined", "dynamic_lookup"] * (sys.platform == "darwin")
    linked = compiler.run(["-shared", *unresolved, "unit.s", "-o", "unit.so"], folder)
    if linked.returncode:
        raise NeedsGpuError(f"what its linker refuses here ({linked.stderr.strip()[:300]})")
    compiler.keep(empty.library, (folder / "unit.so").read_bytes())
    symbols = dict(re.findall(r"gpulab_signatureILi(\d+)E(\w+)", text))
    codes = [signatures.codes(symbols[str(number)]) for number in range(len(symbols))]
    return replace(empty, sites=sites, names=rewritten.names, code=code, codes=codes)


def _to_assembly(watched: bool, folder: Path) -> str:
    """Makes unit.s of unit.ii. Returns the compiler's complaints, if it fails."""
    flags = [*MODULE, "-S", *[POISON_LOCALS] * compiler.accepts(POISON_LOCALS)]
    if not watched:
        done = compiler.run([*flags, "-O2", "-fno-finite-loops", "unit.ii"], folder)
    elif not compiler.is_clang():
        done = compiler.run([*flags, *WATCHED_BY_GCC, "unit.ii"], folder)
    else:
        front_end = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        done = compiler.run([*flags, *WATCHED_BY_CLANG, *front_end, "unit.ii"], folder)
        if not done.returncode:
            llvm = folder / "unit.ll"
            llvm.write_text(assembly.keep_alignments(llvm.read_text()))
            done = compiler.run([*flags, *WATCHED_BY_CLANG, "unit.ll"], folder)
    return done.stderr or "It gave no reason." if done.returncode else ""


def _refusal(unit: Build, log: str) -> GpulabError:
    """A compile finding; unless the trouble is a part of CUDA that the emulator lacks."""
    findings = diagnostics.errors_in(log.replace("gpulab_was_", ""), unit.source)
    if not findings:
        wanted = [name for name in [*unit.kernels, *unit.constants] if _is_named(name, log)]
        if not wanted:
            return SolutionError(diagnostics.unplaced_error(log))
        unknown = diagnostics.unknown_name(wanted[0], unit.source, wanted[0] in unit.kernels)
        return SolutionError(Finding("compile", unknown))
    first = findings[0]
    if header := NO_HEADER.search(first.message):
        if support.CUDA_HEADER.match(name := header[1] or header[2]):
            return NeedsGpuError(f"the library <{name}>", first.lines[0])
    elif (undeclared := UNDECLARED.search(first.message)) and _is_intrinsic(
        name := undeclared[1] or undeclared[2]
    ):
        return NeedsGpuError(f"`{name}`", first.lines[0])
    return SolutionError(*findings)


def _is_named(name: str, log: str) -> bool:
    return bool(re.search(rf"&{re.escape(name)}[,)]|'{re.escape(name)}'", log))


def _is_intrinsic(name: str) -> bool:
    """Whether this looks like one of CUDA's functions, and not like a slip in typing one."""
    if support.LEFT_OUT.fullmatch(name):
        return True
    known = re.findall(r"\b__\w+", "".join(path.read_text() for path in INCLUDE.glob("*.h")))
    return name.startswith("__") and not difflib.get_close_matches(name, set(known), 1, 0.9)
