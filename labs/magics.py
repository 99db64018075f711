"""%%cuda and %%c: each binds a module to a name, and compiles it at once to show its errors."""

import re
from dataclasses import asdict
from functools import partial
from typing import Any

from gpulab import settings
from gpulab.catalog.labs import find_lab
from gpulab.cells.syntax import USAGE, parse_magic
from gpulab.errors import SolutionError, UnavailableError
from gpulab.measure import session

UNDEFINED_MACRO = re.compile(r"""["'][A-Z][A-Z_\d]*["'] (is undefined|undeclared)""")


def register(shell: Any) -> None:
    for language, usage in USAGE.items():
        magic = partial(_run_cell, shell, language)
        magic.__doc__ = usage
        shell.register_magic_function(magic, "cell", language)


def _run_cell(shell: Any, language: str, line: str, body: str) -> None:
    cell = parse_magic(language, line, body)
    # Bound even if it does not compile: the older code must not be checked in its place.
    shell.user_ns[cell.name] = cell.module
    if cell.lab:
        find_lab(cell.lab)
    source, device = asdict(cell.module._source), asdict(session.target())
    try:
        request = {"source": source, "device": device, "emulating": settings.emulating()}
        reply = session.worker.ask({"job": "source", **request})
    except UnavailableError as error:
        print(f"Not compiled. {error}")
        return
    if not reply.findings:
        return
    failure = SolutionError(*reply.findings)
    if not any(UNDEFINED_MACRO.search(finding.message) for finding in reply.findings):
        raise failure
    print(f"{failure}\n\nThis may yet compile with the launcher's macros: gpulab.check will tell.")
