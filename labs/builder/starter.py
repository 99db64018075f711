"""Giving an empty folder its own copy of the book."""

import os
from pathlib import Path

from gpulab.errors import BadFileError
from gpulab.files import write_atomically
from gpulab.project import COURSE_FILE

PACKAGE = Path(__file__).resolve().parent.parent


def packaged_course() -> Path:
    """A wheel carries the course inside the package; a checkout has it beside the package."""
    for folder in (PACKAGE / "course", PACKAGE.parent):
        if (folder / "_toc.yml").is_file():
            return folder
    raise BadFileError(f"The gpulab in {PACKAGE} came without its book. Install it again.")


def copy_course(course: Path, folder: Path) -> list[Path]:
    """Copy the files that `folder` lacks, and return their relative paths."""
    book = sorted(path.relative_to(course) for path in course.glob("book/**/*") if path.is_file())
    # _toc.yml marks a course folder. It comes last so that an interrupted copy is taken up again.
    copied = [
        path
        for path in (*book, *map(Path, (COURSE_FILE, "_config.yml", "_toc.yml")))
        if not any(part.startswith((".", "__")) for part in path.parts)
        and not os.path.lexists(folder / path)
    ]
    for path in copied:
        write_atomically(folder / path, (course / path).read_bytes())
    return copied
