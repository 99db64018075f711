"""`gpulab build`: execute the chapters, then render the report."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock

from gpulab.builder import executed
from gpulab.builder.contents import Book, Page
from gpulab.builder.progress import execute_in_turn
from gpulab.builder.rendering import render, require_renderer
from gpulab.builder.starter import copy_course, packaged_course
from gpulab.errors import GpulabError


def build(root: Path, words: Sequence[str], *, executing: bool, rendering: bool) -> bool:
    """Execute the chapters that `words` name and render the whole book. True if all is well."""
    if rendering:
        require_renderer()  # now, not after minutes of measuring
    if not (root / "_toc.yml").exists():
        copied = copy_course(packaged_course(), root)
        print(f"Copied {len(copied)} course files into {root}. The chapters are in book/.")
    book = Book.read(root)
    chapters = book.choose(words)
    try:
        with _sole_build(book):
            executed_well = not executing or _execute(book, chapters)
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


def _execute(book: Book, chapters: Sequence[Page]) -> bool:
    start = time.monotonic()
    code = executed.code_of_chapters(book)
    failed = []
    for run in execute_in_turn(chapters, book.cell_seconds, {}):
        if run.notebook is not None:
            evidence = [figure.evidence for figure in run.figures if figure.evidence]
            executed.save(run.page, run.notebook, code, evidence)
        if run.errors:
            failed.append(run.page.name)
    outcome = f"Failed: {', '.join(failed)}." if failed else "None failed."
    print(f"Executed {len(chapters)} of {len(book.chapters)} pages", end=" ")
    print(f"in {time.monotonic() - start:.1f} s. {outcome}", flush=True)
    return not failed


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
