"""Finding each call of the runtime in a compiler's assembly, with the source line that made it.

Labelling the calls there takes no debugger or addr2line, whatever the object format.
"""

import re
from dataclasses import dataclass, field

from gpulab.toolchain.diagnostics import FILE

FILE_NUMBER = re.compile(r'\s*\.file\s+(\d+)\s+(?:"[^"]*"\s+)?"([^"]*)"')
LOCATION = re.compile(r"\s*\.loc\s+(\d+)\s+(\d+)\s*(\d*)")
INSTRUCTION = re.compile(r"\s+([a-z][\w.]*)\s*(.*)")
CALLS = ("call", "callq", "bl")
HOOK = re.compile(
    r"\*?_?(__tsan_(?!func|init)\w+|__ubsan_\w+|__sanitizer_cov_trace_pc|mem(?:cpy|move|set)"
    r"|gpulab_(?:barrier|warp|atomic_load|trap|copy))\b"
)
# On x86-64, then on arm64.
BRANCH = re.compile(r"j\w+|b|br|b\.?(eq|ne|[lg][te]|hi|ls|hs|lo|c[sc]|mi|pl)|[ct]bn?z")
RENAMED = {"memcpy": "gpulab_memmove", "memmove": "gpulab_memmove", "memset": "gpulab_memset"}
BOUNDS = "__ubsan_handle_out_of_bounds"
ACCESS = re.compile(r"__tsan_|mem|gpulab_(copy|atomic)")
TAKES_ADDRESS = re.compile(r"(?:^|[=(,?:)]|return)\s*&\s*[\w.]+\s*\[")
POINTER = r"(i8\*|ptr)((?: noundef| nonnull)*)(?: align (\d+))? (.+?)"
COPY = re.compile(
    rf"call void @llvm\.mem(?:cpy|move)\.\S+?\({POINTER}, {POINTER}, (i64 \S+), i1 \w+\)"
)


@dataclass
class Site:
    line: int  # 0 if it is none of the reader's
    column: int = 0
    begins_block: bool = False
    # For the start of a basic block: its lines, and the line of the jump that ends it.
    block: list[int] = field(default_factory=list)
    branch: int = 0


def label_sites(assembly: str, code: dict[int, str]) -> tuple[str, list[Site]]:
    """The assembly with a table `gpulab_sites` of return addresses and lines, and the sites."""
    prefix = "_" if ".subsections_via_symbols" in assembly else ""  # Mach-O
    label = "Lgpulab_site_" if prefix else ".Lgpulab_site_"
    lines, sites = [], list[Site]()
    hooks: dict[int, tuple[str, int]] = {}  # each one's name and source line, by its place
    own_files, line, column, block = set(), 0, 0, Site(0)
    located = False  # whether the instruction has a line of its own, and not just the last one's
    for text in assembly.split("\n"):
        lines.append(text)
        if file := FILE_NUMBER.match(text):
            own_files |= {file[1]} if file[2].rpartition("/")[2] == FILE else set()
        elif location := LOCATION.match(text):
            # What is inlined from a header stays with the reader's last line.
            located = location[1] in own_files and location[2] != "0"
            line, column = (int(location[2]), int(location[3] or 0)) if located else (line, 0)
        elif ".cfi_endproc" in text:
            line, block = 0, Site(0)
        elif instruction := INSTRUCTION.match(text):
            name, operands = instruction.groups()
            hook = HOOK.match(operands) if name in CALLS else None
            if hook:
                sites.append(Site(line, column, hook[1] == "__sanitizer_cov_trace_pc"))
                lines[-1] = text.replace(
                    hook[1], RENAMED.get(hook[1].removeprefix("__tsan_"), hook[1])
                )
                hooks[len(lines) - 1] = hook[1], line
                lines.append(f"{label}{len(sites)}:")
                block = sites[-1] if sites[-1].begins_block else block
            elif name in CALLS and "gpulab_here" in operands:
                lines.pop()
            if BRANCH.fullmatch(name):
                block.branch = line
            if located and line not in block.block:
                block.block.append(line)
            located = False
    _excuse_addresses(lines, hooks, code)
    lines += [".data", ".p2align 3", f".globl {prefix}gpulab_sites", f"{prefix}gpulab_sites:"]
    lines += [f".quad {label}{n}, {s.branch or s.line}" for n, s in enumerate(sites, start=1)]
    return "\n".join([*lines, ".quad 0, 0", ""]), sites


def _excuse_addresses(
    lines: list[str], hooks: dict[int, tuple[str, int]], code: dict[int, str]
) -> None:
    """`p = &a[i]` and `a + i` read nothing, so only what is later done with them is judged."""
    accessing = {line for hook, line in hooks.values() if ACCESS.match(hook)}
    for place, (hook, line) in hooks.items():
        text = code.get(line, "")
        harmless = "[" not in text or (TAKES_ADDRESS.search(text) and line not in accessing)
        if hook == BOUNDS and harmless:
            lines[place] = lines[place].replace(BOUNDS, "gpulab_excused")


def keep_alignments(llvm: str) -> str:
    """Clang moves a float4 by memcpy, and its sanitizers forget how that had to be aligned."""
    pointer = "i8*" if "i8*" in llvm else "ptr"

    def call(copy: re.Match[str]) -> str:
        return (
            f"call void @gpulab_copy({pointer} {copy[4]}, {pointer} {copy[8]}, {copy[9]}, "
            f"i64 {copy[3] or 1}, i64 {copy[7] or 1})"
        )

    declaration = f"declare void @gpulab_copy({pointer}, {pointer}, i64, i64, i64)"
    return f"{COPY.sub(call, llvm)}\n{declaration}\n"
