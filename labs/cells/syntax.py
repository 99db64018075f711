"""A lab's cells name their lab in their text, since Colab strips metadata.

%%cuda conv --lab naive          # lab: naive
__global__ void ...              def forward(y, x, k): ...
"""

import argparse
import re
import shlex
from dataclasses import dataclass, replace
from typing import NoReturn

from gpulab.errors import UsageError
from gpulab.plan import modules
from gpulab.plan.modules import Module

MAGIC = re.compile(r"\s*%%(cuda|c)(?:[ \t]+([^\n]*))?(?:\n|$)")
MARKER = re.compile(r"^#[ \t]*lab[ \t]*:[ \t]*([\w-]+)", re.MULTILINE | re.IGNORECASE)
USAGE = {
    "cuda": "%%cuda NAME [--lab LAB]",
    "c": "%%c NAME [--lab LAB] [--threads N] [compiler flags, such as -O1]",
}


@dataclass(frozen=True)
class ModuleCell:
    name: str
    lab: str | None
    module: Module


def parse_magic(language: str, line: str, body: str) -> ModuleCell:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(f"The cell's first line must be `{USAGE[language]}`: {message}.")

    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("name")
    parser.add_argument("--lab")
    if language == "c":
        parser.add_argument("--threads", type=int)
    try:
        options, flags = parser.parse_known_args(shlex.split(line, comments=True))
    except ValueError as error:
        parser.error(str(error).lower())
    if not options.name.isidentifier():
        parser.error(f"{options.name!r} cannot be the name of a Python variable")
    if language == "cuda" and flags:
        parser.error(f"{' '.join(flags)} is not understood")
    module: Module = (
        modules.cuda(body)
        if language == "cuda"
        else modules.c(body, flags=flags, threads=options.threads)
    )
    named = type(module)(replace(module._source, cell=f"%%{language} {options.name}"))
    return ModuleCell(options.name, options.lab, named)


def module_cell(text: str) -> ModuleCell | None:
    magic = MAGIC.match(text)
    return parse_magic(magic[1], magic[2] or "", text[magic.end() :]) if magic else None


def module_name(text: str) -> str | None:
    magic = MAGIC.match(text)
    return next(iter((magic[2] or "").split()), None) if magic else None


def lab_of(text: str) -> str | None:
    """The lab that a cell, or a launcher's file, says it belongs to."""
    magic = MAGIC.match(text)
    found = re.search(r"--lab[= ]\s*([\w-]+)", magic[2] or "") if magic else MARKER.search(text)
    return found[1].lower() if found else None
