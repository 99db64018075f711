"""Compiler output, turned into findings that point at the reader's line."""

import difflib
import re

from gpulab import units
from gpulab.errors import Finding, SolutionError
from gpulab.machine.gpu import DEFAULT_SHARED
from gpulab.plan.model import Source
from gpulab.toolchain.scanning import kernel_names, overridden_macros, own_includes, plain_name

FILE = "source"  # the name that every compiler is given for the reader's text
MAX_ERRORS = 3  # later ones mostly follow from the first

# NVRTC writes file(12): error: ...; GCC and Clang write file:12:5: error: ...
DIAGNOSTIC = re.compile(
    rf"^(?:\S*/)?{FILE}(?:\.c)?[(:](\d+)[):\d]* (?:catastrophic |fatal )?(error|warning)"
    r"(?: #[\w-]+)?: (.*)$",
    re.MULTILINE,
)
HINTS = {
    r'expected a ";"|expected .;.': "A missing semicolon is often on the line before.",
    r'identifier "[A-Z][A-Z_\d]*" is undefined': (
        "If this is a macro, #define it in the source or pass it with module.define(...)."
    ),
    r'identifier "(__)?half2?" is undefined': "Add #include <cuda_fp16.h>.",
    r'must have integral|non-integer type|constant expression has type "(double|float)"': (
        "If a macro from the launcher stands here, is it a float? Pass int(...)."
    ),
    r"must have a constant value": (
        "A static array's size must be known when compiling. Use a macro, or `extern __shared__` "
        "with shared_mem= in the launch."
    ),
    r"<<<|cuda(Malloc|Memcpy|Free|DeviceSync)|host function": (
        "Only device code goes here. Allocation and launches belong in the Python launcher."
    ),
    r"could not open source file|cannot open source file": (
        "Kernels are compiled without the host's headers. printf and the math functions are "
        "built in."
    ),
}


def shown_line(source: Source, line: int) -> int:
    """The number that the reader sees: a cell's own line 1 is the magic."""
    return line + bool(source.cell)


def locate(source: Source, line: int) -> str:
    return f"line {shown_line(source, line)}" + f" of the {source.cell} cell" * bool(source.cell)


def quote(source: Source, line: int) -> str:
    lines = source.text.split("\n")
    return f"\n    {lines[line - 1].strip()}" if 0 < line <= len(lines) else ""


def errors_in(log: str, source: Source) -> list[Finding]:
    last = source.text.count("\n")
    by_line: dict[int, str] = {}
    for line, level, message in DIAGNOSTIC.findall(log):
        if level == "error":
            by_line.setdefault(min(int(line), last), message)
    findings = []
    for line, message in list(by_line.items())[:MAX_ERRORS]:
        text = f"Compile error at {locate(source, line)}: {message}{quote(source, line)}"
        hints = [hint for pattern, hint in HINTS.items() if re.search(pattern, text)]
        findings.append(Finding("compile", "\n".join([text, *hints[:1]]), (line,)))
    return findings


def warnings_in(log: str) -> tuple[str, ...]:
    """As "line:message", since the place is worded later, for a cell or for a file."""
    found = DIAGNOSTIC.findall(log)
    return tuple(dict.fromkeys(f"{n}:{text}" for n, level, text in found if level == "warning"))


def describe_warning(warning: str, source: Source) -> str:
    line, _, message = warning.partition(":")
    if not line:
        return message
    return f"Compiler warning at {locate(source, int(line))}: {message}"


def unknown_name(name: str, source: Source, is_kernel: bool) -> str:
    if not is_kernel:
        return f"set_constant names {name}, but the source has no __constant__ array of that name."
    known, plain = kernel_names(source.text), plain_name(name)
    if plain in known:
        return (
            f"{name} does not name one kernel. For a template, give its arguments: "
            f'module["{plain}<...>"]. For a kernel in a namespace, give that: '
            f'module["space::{plain}"]. '
            "Overloaded kernels need names of their own."
        )
    close = difflib.get_close_matches(name, known, n=1)
    has = f"its kernels are {units.listing(known)}" if known else "it has no __global__ function"
    guess = f" Did you mean {close[0]}?" if close else ""
    return f"The launcher calls {name}, which is not a kernel of this source: {has}.{guess}"


def too_much_static_shared(nbytes: int) -> Finding:
    return Finding(
        "compile",
        f"A kernel declares {units.size(nbytes)} of static shared memory; the limit is "
        f"{units.size(DEFAULT_SHARED)}. More needs `extern __shared__` and shared_mem=.",
    )


def unplaced_error(log: str) -> Finding:
    """For errors of the assembler or the linker, which name no line."""
    excess = re.search(r"too much (shared|global constant) data \((\w+) bytes, (\w+) max", log)
    if excess and excess[1] == "shared":
        return too_much_static_shared(int(excess[2], 0))
    if excess:
        declared, limit = (units.size(int(number, 0)) for number in excess.groups()[1:])
        message = f"The source declares {declared} of constant memory; the limit is {limit}."
        return Finding("compile", message)
    lines = [line for line in log.splitlines() if line.strip() and " info " not in line]
    return Finding("compile", "The source does not compile:\n" + "\n".join(lines[:8]))


def refuse_hidden_changes(source: Source) -> None:
    """Nothing but the text and the launcher's macros may decide what is compiled."""
    findings = [
        Finding(
            "compile",
            f"The launcher sets {name} to {dict(source.defines)[name]}, but {locate(source, line)} "
            f"defines it again and would silently win.{quote(source, line)}\n"
            f"Remove that line, or put it between #ifndef {name} and #endif.",
            (line,),
        )
        for name, line in overridden_macros(source)
    ]
    findings += [
        Finding(
            "compile",
            f"A source must be complete in itself, so that a measurement belongs to one text, but "
            f"{locate(source, line)} includes a file of your own.{quote(source, line)}\n"
            "Paste it in. If it is a library's header, write its name in <angle brackets>.",
            (line,),
        )
        for line in own_includes(source.text)
    ]
    if findings:
        raise SolutionError(*findings)
