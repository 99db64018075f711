"""The commands that execute the book: `build`, `record` and `outdated`."""

import argparse
import sys
from pathlib import Path

from gpulab import project
from gpulab.cells import starters
from gpulab.errors import UnavailableError, UsageError


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    build = commands.add_parser(
        "build",
        help="execute the chapters and render the report",
        description="Execute the chapters, then render the whole book as _build/html. "
        "A folder that has no book gets a copy of the course first.",
    )
    build.add_argument(
        "chapters",
        nargs="*",
        metavar="CHAPTER",
        help="the chapters to execute, by number or name, such as 2 or summary (default: "
        "those that have changed, and those that use their labs)",
    )
    build.add_argument("--all", action="store_true", help="execute every chapter")
    half = build.add_mutually_exclusive_group()
    half.add_argument(
        "--execute-only", action="store_true", help="write _build/executed and render nothing"
    )
    half.add_argument(
        "--render-only", action="store_true", help="render from _build/executed and run nothing"
    )
    build.set_defaults(handler=_build)

    record = commands.add_parser(
        "record",
        help="measure the shipped GPU figures afresh",
        description="Measure every GPU figure in the book, and replace the shipped recordings.",
    )
    record.add_argument(
        "--out", type=Path, metavar="DIR", help="the folder to fill (default: data/measurements)"
    )
    record.add_argument(
        "--missing", action="store_true", help="keep the recordings that are still current"
    )
    record.set_defaults(handler=_record)

    outdated = commands.add_parser(
        "outdated",
        help="list the shipped recordings that no longer match the code",
        description="List GPU figures with no recording, and recordings that nothing asks for.",
    )
    outdated.set_defaults(handler=_outdated)


def _build(options: argparse.Namespace) -> int:
    _refuse_native_windows()
    from gpulab.builder.build import build

    succeeded = build(
        project.root(),
        options.chapters,
        executing=not options.render_only,
        rendering=not options.execute_only,
        everything=options.all,
    )
    return 0 if succeeded else 1


def _record(options: argparse.Namespace) -> int:
    _refuse_native_windows()
    starters.refuse_in_handout("record renews the recordings of the reference solutions")
    from gpulab.builder.contents import Book
    from gpulab.builder.recordings import record
    from gpulab.measure.session import gpu

    if gpu() is None:
        raise UnavailableError(
            "Recording needs a GPU, and none is usable here. Nothing was changed. "
            "Run this on a machine with an NVIDIA GPU and its driver."
        )
    book = Book.read(project.root())
    if options.out is None and not (book.root / "data").is_dir():
        raise UsageError(f"{book.root} has no data/ to record into. Name a folder with --out.")
    current = project.data_folder() / "measurements" if options.missing else None
    return 0 if record(book, options.out or book.root / "data" / "measurements", current) else 1


def _outdated(options: argparse.Namespace) -> int:
    _refuse_native_windows()
    starters.refuse_in_handout("outdated is about the recordings of the reference solutions")
    from gpulab.builder.contents import Book
    from gpulab.builder.recordings import outdated
    from gpulab.measure import scaling

    stale = outdated(Book.read(project.root()), project.data_folder() / "measurements")
    if scaling.is_shipped_study_current():
        return int(stale)
    print(
        "The shipped scaling study is not of this code. On a machine with 16 cores or more, empty "
        "data/scaling and run `gpulab scale rnn-panels --out data/scaling`."
    )
    return 1


def _refuse_native_windows() -> None:
    if sys.platform in ("win32", "cygwin"):
        raise UnavailableError(
            "gpulab does not run on native Windows. Run `wsl --install`, and work inside WSL2."
        )
