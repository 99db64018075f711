"""`gpulab record` and `gpulab outdated`: keeping the shipped GPU measurements current."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpulab import project
from gpulab.builder.contents import Book
from gpulab.builder.execution import Run
from gpulab.builder.journal import Figure
from gpulab.builder.progress import execute_all
from gpulab.errors import UsageError
from gpulab.files import write_atomically
from gpulab.measure import session


def record(book: Book, destination: Path, current: Path | None = None) -> bool:
    """Measure every GPU figure into `destination`: all of them, or none.

    Those that the shipped folder `current` already has are taken from there.
    """
    _refuse_other_uses(destination)
    with _trial(book, measure="missing" if current else "gpu") as (runs, store):
        figures = _gpu_figures(runs)
        # A figure that two chapters show is measured by the first, and found by the second.
        fresh = {
            figure.file: figure.file.relative_to(folder)
            for _, figure in figures
            for folder in filter(None, [store, current and current.resolve()])
            if figure.file and figure.file.is_relative_to(folder)
        }
        obstacles = _failures(runs) + [
            f"{label}: not measured on this GPU"
            for label, figure in figures
            if figure.file not in fresh and not figure.is_settled
        ]
        if obstacles or not fresh:
            reasons = obstacles or ["No chapter asks for a GPU figure."]
            _print_list(f"Nothing was recorded, and {destination} is as it was:", reasons)
            return False
        _replace_recordings(destination, {name: file for file, name in fresh.items()})
    new = sum(file.is_relative_to(store) for file in fresh)
    print(f"Recorded {new} GPU measurements in {destination}, and kept {len(fresh) - new}.")
    _print_list(
        "These did not pass their check. Make sure that each is wrong on purpose:",
        (label for label, figure in figures if figure.passed is False),
    )
    return True


def outdated(book: Book, shipped: Path) -> bool:
    """List where the recordings in `shipped` and the chapters disagree. True if they do."""
    with _trial(book, measure="none") as (runs, _):
        figures = _gpu_figures(runs)
    failures = _failures(runs)
    missing = [label for label, figure in figures if not (figure.file or figure.is_settled)]
    wanted = {figure.file for run in runs for figure in run.figures}
    # A chapter that failed may not have come to ask for its files.
    unused = [] if failures else [f for f in _recordings(shipped) if f.resolve() not in wanted]

    _print_list("Some figures could not be looked up:", failures)
    _print_list("GPU figures with no current recording:", missing)
    _print_list(
        f"Files in {shipped} that nothing asks for:", (str(f.relative_to(shipped)) for f in unused)
    )
    if missing or unused:
        print("Run `gpulab record` on a machine with a GPU to renew them.")
    elif not failures:
        print(f"All {len(figures)} GPU figures have a current recording.")
    return bool(failures or missing or unused)


@contextmanager
def _trial(book: Book, measure: str) -> Iterator[tuple[list[Run], Path]]:
    """Execute the whole book against an empty store, keeping no outputs."""
    with tempfile.TemporaryDirectory(prefix="gpulab-store-") as folder:
        store = Path(folder).resolve()
        settings = {"GPULAB_STORE": str(store), "GPULAB_MEASURE": measure}
        runs: list[Run] = []
        execute_all(book.chapters, book.cell_seconds, settings, session.gpu(), runs.append)
        yield sorted(runs, key=lambda run: book.chapters.index(run.page)), store


def _gpu_figures(runs: list[Run]) -> list[tuple[str, Figure]]:
    return [(f"{run.page.name}: {f.title}", f) for run in runs for f in run.figures if f.gpu]


def _failures(runs: list[Run]) -> list[str]:
    return [f"{run.page.name} failed. {run.errors[0]}" for run in runs if run.errors]


def _recordings(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*/*.json"))


def _refuse_other_uses(destination: Path) -> None:
    """Recording deletes the files that it supersedes, so a mistyped folder must stop here."""
    advice = "Recording replaces what the folder holds: give --out a new or empty one."
    if destination.resolve() == project.store_folder().resolve():
        raise UsageError(f"{destination} is your own store of measurements. {advice}")
    if destination.exists() and not destination.is_dir():
        raise UsageError(f"{destination} is not a folder. {advice}")
    for path in destination.glob("[!.]*/[!.]*"):
        if path.suffix != ".json":
            raise UsageError(f"{destination} holds {path}, which is no measurement. {advice}")


def _replace_recordings(destination: Path, files: dict[Path, Path]) -> None:
    """Write everything aside, then only rename and delete: a full disk changes nothing."""
    incoming = destination / ".incoming"
    try:
        for name, file in files.items():
            write_atomically(incoming / name, file.read_bytes())
        for name in files:
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
        for name in files:
            (incoming / name).replace(destination / name)
    finally:
        shutil.rmtree(incoming, ignore_errors=True)
    for old in _recordings(destination):
        if old.relative_to(destination) not in files:
            old.unlink()
            with suppress(OSError):  # a machine's folder goes with its last file
                old.parent.rmdir()


def _print_list(heading: str, items: Iterable[str]) -> None:
    if lines := list(dict.fromkeys(items)):
        print("\n    ".join([heading, *lines]))
