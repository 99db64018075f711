"""`gpulab build`: execute the chapters, then render the report."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from gpulab import units
from gpulab.builder import executed
from gpulab.builder.contents import Book, Page
from gpulab.builder.dependencies import SavedLabs, surroundings
from gpulab.builder.executed import Basis
from gpulab.builder.execution import Run
from gpulab.builder.notebooks import fingerprint, read_source
from gpulab.builder.progress import execute_all
from gpulab.builder.rendering import render, require_renderer
from gpulab.builder.starter import copy_course, packaged_course
from gpulab.errors import BadFileError, GpulabError
from gpulab.machine.gpu import Device
from gpulab.measure import session
from gpulab.store.record import now
from gpulab.worker.client import Worker


def build(
    root: Path, words: Sequence[str], *, executing: bool, rendering: bool, everything: bool = False
) -> bool:
    """Execute the chapters that `words` name, or else those that need it, and render the book.

    True if all is well.
    """
    if rendering:
        require_renderer()  # now, not after minutes of measuring
    if not (root / "_toc.yml").exists():
        copied = copy_course(packaged_course(), root)
        print(f"Copied {len(copied)} course files into {root}. The chapters are in book/.")
    book = Book.read(root)
    chapters = book.choose(words)
    try:
        with _sole_build(book):
            executed_well = not executing or _execute(book, chapters, not (words or everything))
            rendered_well = not rendering or _render(book)
    except BrokenPipeError:  # whoever read our output has stopped
        raise
    except OSError as error:
        raise GpulabError(
            f"The build stopped: {error}. What {book.build_folder} held is undamaged. "
            "Check the free disk space and the folder's permissions, then build again."
        ) from None
    return executed_well and rendered_well


@contextmanager
def _sole_build(book: Book) -> Iterator[None]:
    book.build_folder.mkdir(exist_ok=True)
    lock = filelock.FileLock(book.build_folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        print("Another build is running in this folder. Waiting for it to finish.", flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _execute(book: Book, chapters: Sequence[Page], keeping: bool) -> bool:
    start = time.monotonic()
    with Worker() as worker:
        gpu = found if isinstance(found := session.probe(worker), Device) else None
    saved, around = SavedLabs(book), surroundings(book, gpu)
    kept = _still_current(chapters, saved, around) if keeping else {}
    chapters = [page for page in chapters if page not in kept]
    # Times from the kept pages' build are used again, so that all the pages agree.
    began = min((basis.build_start for basis in kept.values()), default=now())
    failed = []

    def save(run: Run) -> None:
        if run.notebook is not None:
            lacking = any(f.status == "unmeasured" and (gpu or not f.gpu) for f in run.figures)
            complete = not (run.errors or lacking or run.must_run_again)
            basis = Basis(saved.digests(run.labs_used), around, began, complete)
            evidence = [figure.evidence for figure in run.figures if figure.evidence]
            executed.save(run.page, run.notebook, basis, evidence)
        if run.errors:
            failed.append(run.page.name)

    execute_all(chapters, book.cell_seconds, {"GPULAB_BUILD_START": began}, gpu, save)
    if kept:
        print(
            f"Kept {units.count(len(kept), 'page')} that nothing has changed; --all runs them too."
        )
    outcome = f"Failed: {', '.join(sorted(failed))}." if failed else "None failed."
    print(f"Executed {len(chapters)} of {len(book.chapters)} pages", end=" ")
    print(f"in {time.monotonic() - start:.1f} s. {outcome}", flush=True)
    return not failed


def _still_current(
    chapters: Sequence[Page], saved: SavedLabs, around: dict[str, str]
) -> dict[Page, Basis]:
    kept, changed = {}, set[str]()
    for page in chapters:
        with suppress(BadFileError):
            copy = executed.load(page)
            if copy is None or fingerprint(copy) != fingerprint(read_source(page.source)):
                continue
            basis = executed.basis_of(copy)
            changed |= {name for name, was in basis.surroundings.items() if was != around.get(name)}
            if basis.is_complete and basis.surroundings == around and not basis.changed_labs(saved):
                kept[page] = basis
    if changed:
        print(f"Changed since the last build: {units.listing(sorted(changed))}.")
    return kept


def _render(book: Book) -> bool:
    print("Rendering ...", flush=True)
    rendering = render(book)
    for page, banner in rendering.banners.items():
        print(f"    {page.name}: {banner.heading}.")
        for line in banner.lines if banner.failed else ():
            print(f"        {line}")
    print(f"The report is at {rendering.front_page.as_uri()}", flush=True)
    if rendering.warnings:
        print("It was published with these warnings. Please correct them:", file=sys.stderr)
        print("\n".join(f"    {line}" for line in rendering.warnings), file=sys.stderr)
    return not rendering.warnings and not any(b.failed for b in rendering.banners.values())
