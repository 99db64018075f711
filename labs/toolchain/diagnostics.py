"""Compiler output, turned into findings that point at the reader's line."""

import re

from gpulab import units
from gpulab.errors import Finding, SolutionError
from gpulab.machine.gpu import DEFAULT_SHARED
from gpulab.plan.model import Source
from gpulab.toolchain.scanning import overridden_macros, own_includes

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


def locate(source: Source, line: int) -> str:
    # A cell's own line 1 is the magic.
    return f"line {line + 1} of the {source.cell} cell" if source.cell else f"line {line}"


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
