"""Rendering the executed chapters as `_build/html`, aside first and then in one swap."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gpulab.builder.contents import Book, Page
from gpulab.builder.execution import TERMINAL_COLOURS
from gpulab.builder.freshness import Banner
from gpulab.builder.staging import stage
from gpulab.builder.swap import recover, replace_folder
from gpulab.errors import GpulabError, UnavailableError

JUPYTER_BOOK = (
    "import sys; sys.modules['rfc3987_syntax'] = None; "  # slow to import, as in gpulab.cli
    "from jupyter_book.cli.main import main; main()"
)
LINES_PER_CELL = 10_000  # MyST-NB reports a position as cell * 10,000 + line
POSITION = re.compile(r"\.ipynb(?:\.rst)?:(\d{5,})")
BOILERPLATE = (
    *(" ", "=", "Traceback", "The above exception", "During handling"),
    *("The full traceback", "Please also report", "A bug report", "There was an error in"),
)


@dataclass(frozen=True)
class Rendering:
    front_page: Path
    banners: dict[Page, Banner]
    warnings: list[str]


def require_renderer() -> None:
    if importlib.util.find_spec("jupyter_book") is None:
        raise UnavailableError(
            "Jupyter Book is not installed in this Python, so the pages cannot be rendered here. "
            "Run `gpulab build --execute-only`, copy _build/executed to a full installation, "
            "and run `gpulab build --render-only` there."
        )


def render(book: Book) -> Rendering:
    """The caller holds the build lock."""
    published = book.build_folder / "html"
    recover(published)
    for abandoned in book.build_folder.glob(".rendering-*"):
        shutil.rmtree(abandoned, ignore_errors=True)

    # A name of its own, because the Sphinx of a killed build may still be writing to the last one.
    scratch = book.build_folder / f".rendering-{os.getpid()}"
    try:
        banners = stage(book, scratch)
        warnings = _run_jupyter_book(scratch)
        replace_folder(published, scratch / "_build" / "html")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return Rendering(published / "index.html", banners, warnings)


def _run_jupyter_book(folder: Path) -> list[str]:
    """Return the warnings. Without -W, a non-zero status means that the pages are incomplete."""
    sphinx = subprocess.run(
        [sys.executable, "-c", JUPYTER_BOOK, "build", "--all", "--quiet", str(folder)],
        env={**os.environ, "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    lines = (_in_readers_terms(line, folder) for line in sphinx.stderr.splitlines())
    messages = [line for line in lines if line.strip()]
    # Sphinx only warns about a page that it had no room to write.
    if sphinx.returncode or any("[Errno 28]" in m or "quota exceeded" in m for m in messages):
        raise GpulabError(
            "Jupyter Book could not finish, so _build/html is as it was. Check the free disk "
            "space, _config.yml and _toc.yml. It ended with:\n" + "\n".join(_causes(messages))
        )
    return messages


def _causes(messages: list[str]) -> list[str]:
    """The messages without traceback frames or appeals for bug reports."""
    return list(dict.fromkeys(m for m in messages if not m.startswith(BOILERPLATE)))[-10:]


def _in_readers_terms(message: str, folder: Path) -> str:
    """Point at the reader's own file and cell, not at the staged copy."""
    message = TERMINAL_COLOURS.sub("", message).replace(f"{folder.resolve()}/", "")
    return POSITION.sub(lambda found: f".ipynb, cell {int(found[1]) // LINES_PER_CELL}", message)
