"""The `gpulab` command. Each module here adds its commands with `register`."""

import argparse
import io
import sys
from collections.abc import Sequence

from gpulab.cli import (
    bench,
    book,
    doctor,
    grade,
    handout,
    measuring,
    references,
    scale,
    submit,
    train,
)
from gpulab.errors import GpulabError, SolutionError

FINDINGS, MISUSE, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gpulab", description="Check, time and profile GPU kernels, and build the report."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = (book, submit, grade, measuring, bench, scale, doctor, handout, references, train)
    for module in modules:
        module.register(commands)
    options = parser.parse_args(arguments)
    # With this optional package, importing nbformat takes seconds, to build a grammar of IRIs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be beyond the terminal's alphabet
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(options.handler(options))
    except (GpulabError, OSError) as error:
        print(f"gpulab: {error}", file=sys.stderr)
        return FINDINGS if isinstance(error, SolutionError) else MISUSE
    except KeyboardInterrupt:
        print("gpulab: interrupted. Finished measurements are kept.", file=sys.stderr)
        return INTERRUPTED
