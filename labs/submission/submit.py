"""`gpulab submit`. Only the notebooks are needed: any other step may fail, and leaves a warning."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import filelock

from gpulab import project
from gpulab.builder.contents import Book
from gpulab.cells.notebook_files import course_notebooks
from gpulab.coursework.course_file import read_course
from gpulab.errors import BadFileError, GpulabError, UnavailableError, UsageError
from gpulab.grading.intake import read_submission
from gpulab.submission import printing
from gpulab.submission.contents import Contents
from gpulab.submission.packing import write_archive
from gpulab.submission.programs import run_briefly

RENDER = (sys.executable, "-m", "gpulab", "build", "--render-only")
RENDER_SECONDS = 120


@dataclass(frozen=True)
class Receipt:
    path: Path
    sha256: str
    milestone: str
    files: list[str]
    warnings: list[str]


def submit(milestone: str | None, out: Path | None) -> Receipt:
    root, notebooks = project.root(), course_notebooks()
    if not notebooks:
        raise UsageError(f"{root} has no notebooks to submit. Run this in the course folder.")
    milestone = _milestone_name(milestone)
    path = _destination(root, milestone, out)
    contents, html = Contents(), root / "_build" / "html"
    warnings = contents.warnings

    with _optional("The report was not rendered again.", warnings):
        _render(root)
    with _optional("Your work was not looked over.", warnings):
        from gpulab.submission.review import review  # it needs the build's libraries

        warnings += review(root, milestone, datetime.now(UTC))
    contents.add_notebooks(notebooks)
    if not contents.files:
        raise BadFileError(" ".join(["No notebook could be packed.", *warnings[-len(notebooks) :]]))

    bulky: dict[str, Path] = {}
    with _optional("Some measurements are left out.", warnings):
        measurements = contents.list_folder(project.store_folder())
        bulky = {name: file for name, file in measurements.items() if file.suffix != ".json"}
        contents.add_files(
            "measurements", {n: f for n, f in measurements.items() if n not in bulky}
        )
    with _optional("The archive has no HTML report.", warnings):
        warnings += _age_of(html, notebooks)
        contents.add_files("html", contents.list_folder(html), together=True)
    with _optional("The archive has no PDF.", warnings):
        contents.add("report.pdf", _pdf(root, contents))
    with _optional("Some files beside the notebooks are left out.", warnings):
        contents.add_files("book", contents.list_folder(root / "book"))
    contents.add_files("measurements", bulky)

    try:
        checksum = write_archive(path, contents.files, milestone, datetime.now(UTC).astimezone())
    except OSError as error:
        raise GpulabError(
            f"Cannot write {path}: {error.strerror}. Any earlier archive is as it was. "
            "Free some space, or choose another place with --out."
        ) from None
    with _optional("The grader would not take this archive.", warnings):
        read_submission(path)
    return Receipt(path, checksum, milestone, sorted(contents.files), list(dict.fromkeys(warnings)))


@contextmanager
def _optional(consequence: str, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warnings.append(f"{consequence} You interrupted that step.")
    except Exception as error:  # even a fault of ours must not cost a team its deadline
        kind = "" if isinstance(error, GpulabError) else f"{type(error).__name__}: "
        warnings.append(f"{consequence} {kind}{error}")


def _milestone_name(asked: str | None) -> str:
    try:
        course = read_course()
    except BadFileError:  # the review says so
        return "".join(filter(str.isprintable, asked or "")).strip()[:100]
    return course.through(asked).milestones[-1].name


def _destination(root: Path, milestone: str, out: Path | None) -> Path:
    label = "".join(letter if letter.isalnum() else "-" for letter in milestone)
    name = f"submission-{label}".rstrip("-") + ".zip"
    path = (root if out is None else out).absolute()
    if path.is_dir():
        return path / name
    if path.suffix.lower() != ".zip":
        raise UsageError(f"--out is {out}. Give a folder that exists, or a name that ends in .zip.")
    return path


def _render(root: Path) -> None:
    """In a process of its own, so that it can be stopped."""
    book = Book.read(root)  # with no _toc.yml, a build would copy a new course here
    book.build_folder.mkdir(exist_ok=True)
    try:
        with filelock.FileLock(book.build_folder / ".lock", timeout=0):
            pass
    except filelock.Timeout:
        raise UnavailableError("Another build is running in this folder.") from None
    print("Rendering the report (Ctrl-C skips this) ...", flush=True)
    before = _stamp(book.build_folder / "html")
    printed = run_briefly(RENDER, root, RENDER_SECONDS)
    if _stamp(book.build_folder / "html") == before:
        raise UnavailableError(printed.removeprefix("Rendering ... ").removeprefix("gpulab: "))


def _stamp(html: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = (html / "index.html").stat()
        return status.st_mtime_ns, status.st_ino
    return None


def _age_of(html: Path, notebooks: list[Path]) -> list[str]:
    if (stamp := _stamp(html)) is None:
        raise UnavailableError("None has been built. Your notebooks can be marked without it.")
    sources = [*notebooks, *html.parent.glob("executed/**/*.ipynb")]
    newer = {path.name for path in sources if path.exists() and path.stat().st_mtime_ns > stamp[0]}
    words = f"The HTML report is older than {', '.join(sorted(newer))}. The notebooks are marked."
    return [words] * bool(newer)


def _pdf(root: Path, contents: Contents) -> bytes:
    """From the very pages that are in the archive."""
    html = {n.removeprefix("html/"): c for n, c in contents.files.items() if n.startswith("html/")}
    try:
        pages = [page.path.with_suffix(".html").as_posix() for page in Book.read(root).pages]
    except BadFileError:
        pages = ["book/index.html", *sorted(name for name in html if name.startswith("book/"))]
    pages = [page for page in dict.fromkeys(pages) if page in html and page.endswith(".html")]
    if not pages:
        raise UnavailableError("It is made from the HTML report.")
    browser = printing.find_browser()
    print("Printing the PDF (Ctrl-C skips this) ...", flush=True)
    return printing.print_report(browser, html, pages, root / "_build")
