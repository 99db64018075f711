"""Submissions on disk: the files in a folder, and the submissions in a class's folder."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gpulab import project
from gpulab.errors import UnavailableError, UsageError
from gpulab.grading.archives import DEEPEST, MOST_ENTRIES, require_count
from gpulab.grading.file_kinds import HEAD, File, Kind, is_ignored, kind_of
from gpulab.submission import manifest

BOOK, FRONT_PAGE = "book", "index.ipynb"


class _Found(NamedTuple):
    path: Path
    content: Path | None  # the same without its wrapping folders; None if there is nothing to read


def read_start(path: Path, size: int) -> bytes:
    with open(path, "rb", opener=lambda name, mode: os.open(name, mode | os.O_NOFOLLOW)) as stream:
        return stream.read(size)


def files_in_folder(top: Path) -> list[File]:
    """The files that matter, and the links, which are never followed."""
    files, folders, count = [], [top], 0
    for folder in folders:
        require_count("folders inside one another", len(folder.parts) - len(top.parts), DEEPEST)
        for path in _children(folder):
            require_count("files and folders", count := count + 1, MOST_ENTRIES)
            if _is_folder(path):
                folders.append(path)
            elif kind := _kind(path):
                name, status = PurePosixPath(path.relative_to(top)), path.lstat()
                read = partial(read_start, path, status.st_size)
                files.append(File(name, kind, status.st_size, status.st_mtime, read))
    return files


def _children(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_ignored(path.name))


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _kind(path: Path) -> Kind | None:
    if path.is_symlink():
        return "link"
    return kind_of(path.name, partial(read_start, path, HEAD)) if path.is_file() else None


def expand(paths: Iterable[Path]) -> list[Path]:
    """Each submission once: in the order given, and by name within a folder."""
    found: dict[Path, Path] = {}
    for path in paths:
        try:
            if not path.exists():
                raise UsageError(f"There is no {path}. Give archives, or folders that hold them.")
            path = path.resolve() if path.is_symlink() else path
            inside = _submissions(path, 0) if path.is_dir() else [_Found(path, path)]
        except OSError as error:
            raise UnavailableError(f"Cannot read {path}: {error.strerror}.") from None
        for submission, content in inside:
            if submission == path and content and content.is_file():
                submission = content
            place = content or submission
            found.setdefault(place.parent.resolve() / place.name, submission)
    return list(found.values())


def _submissions(folder: Path, depth: int) -> list[_Found]:
    children = _children(folder)
    if depth > DEEPEST or _is_one_submission(children):
        return [_Found(folder, folder)]
    parts = [found for child in children for found in _part(child, depth + 1)]
    loose = [part for part in parts if part.path.parent == folder and _is_notebook(part.path)]
    whole = [part for part in parts if part.content and part not in loose]
    if len(whole) > 1 or (loose and whole and whole[0].path.is_file()):
        return parts
    return [_Found(folder, folder if loose else whole[0].content if whole else None)]


def _part(path: Path, depth: int) -> Iterator[_Found]:
    try:
        if _is_folder(path):
            yield from _submissions(path, depth)
        elif kind := _kind(path):
            yield _Found(path, None if kind == "link" else path)
    except OSError:  # reading it will say why, without stopping the class
        yield _Found(path, path)


def _is_notebook(path: Path) -> bool:
    try:
        return _kind(path) == "notebook"
    except OSError:
        return False


def _is_one_submission(children: list[Path]) -> bool:
    """A course folder, an unpacked archive or a book, whatever else has been put in it."""
    names = {child.name.lower(): child for child in children}
    if BOOK in names and _is_folder(names[BOOK]) and any(map(_is_notebook, _children(names[BOOK]))):
        return True
    is_marked = not names.keys().isdisjoint((FRONT_PAGE, project.COURSE_FILE, manifest.FILE))
    return is_marked and any(map(_is_notebook, children))
