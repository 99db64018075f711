"""A submission's notebooks, however it was packed. Nothing is unpacked to disk, or run."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from gpulab import units
from gpulab.cells.notebook_files import Notebook, parse_notebook
from gpulab.errors import BadFileError, UnavailableError
from gpulab.files import decode
from gpulab.grading import archives
from gpulab.grading.archives import ADVICE, RefusedError, require_count, require_size
from gpulab.grading.file_kinds import HEAD, File, format_of, shown
from gpulab.grading.folders import BOOK, expand, files_in_folder, read_start
from gpulab.submission.manifest import FILE, MOST_BYTES, Manifest, parse_manifest

__all__ = ["Submission", "expand", "read_submission"]

CLOCK_ERROR = timedelta(minutes=5)
MOST_NAMED = 5  # files in one message
UNPACK = "If it holds a class, unpack it and grade the folder; otherwise keep only one."


@dataclass(frozen=True)
class Submission:
    path: Path
    digest: str  # SHA-256 of the innermost archive, or of a folder's notebooks
    created: datetime  # as the submission says: only the platform knows when it was handed in
    notebooks: tuple[Notebook, ...]
    notes: tuple[str, ...]


def read_submission(path: Path) -> Submission:
    """BadFileError if the fault is the submission's, and UnavailableError if this machine's."""
    try:
        return _read(path)
    except RefusedError as error:
        raise BadFileError(f"{shown(path.name or path)} is refused: {error}") from None
    except OSError as error:
        place = shown(error.filename or path)
        raise UnavailableError(f"Cannot read {place}: {error.strerror or error}.") from None


def _read(path: Path) -> Submission:
    files, digest = _files(path)
    notes: list[str] = []
    files = _without_copies(files, notes)
    saved = [file for file in files if file.kind == "notebook"]
    require_count("notebooks", len(saved), archives.MOST_NOTEBOOKS)
    for file in saved:
        require_size(shown(file.path), file.size, archives.LARGEST_NOTEBOOK)
    require_size("the sum of its notebooks", sum(f.size for f in saved), archives.LARGEST_NOTEBOOKS)

    notebooks, digests = [], {}
    namesakes = Counter(shown(file.path.name) for file in saved)
    for file in saved:
        raw, name = file.read(), shown(file.path.name)
        digests[file.path] = _digest(raw)
        if notebook := _notebook(name if namesakes[name] == 1 else shown(file.path), raw, notes):
            notebooks.append(notebook)
    if links := [file.path for file in files if file.kind == "link"]:
        notes.append(f"Links are not followed: {_named(links)}.")
    if not notebooks:
        raise RefusedError(" ".join(["it holds no notebook.", *notes[:MOST_NAMED], ADVICE]))

    manifest = _manifest(files, digests, notes)
    stated = manifest.created.timestamp() if manifest else max(file.modified for file in saved)
    return Submission(
        path=path,
        digest=digest or _digest(" ".join(sorted(digests.values())).encode()),
        created=_believable(stated, path, notes),
        notebooks=tuple(sorted(notebooks, key=lambda notebook: notebook.name)),
        notes=tuple(notes),
    )


def _digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def _named(paths: list[PurePosixPath]) -> str:
    names, others = sorted(map(shown, paths))[:MOST_NAMED], len(paths) - MOST_NAMED
    return units.listing(names + [f"{others:,} more"] * (others > 0))


def _files(path: Path) -> tuple[list[File], str | None]:
    """What is inside any wrapping, and the digest of the archive that holds it, if one does."""
    if path.is_symlink():
        raise RefusedError("it is a link, which is not followed. Give the file itself.")
    status, digest = path.stat(), None
    if path.is_dir():
        files = files_in_folder(path)
    elif path.is_file():
        require_size("its size", status.st_size, archives.LARGEST_ARCHIVE)
        raw = read_start(path, status.st_size)
        if format_of(raw[:HEAD]) == "notebook":
            name = PurePosixPath(path.name)
            return [File(name, "notebook", len(raw), status.st_mtime, lambda: raw)], _digest(raw)
        files, digest = archives.files_in_archive(raw), _digest(raw)
    else:
        raise RefusedError(f"it is neither a file nor a folder. {ADVICE}")

    wrappings = 0 if digest is None else 1
    while not any(file.kind == "notebook" for file in files):
        if not (inner := [file for file in files if file.kind == "archive"]):
            break
        if len(inner) > 1:
            raise RefusedError(f"it holds the archives {_named([f.path for f in inner])}. {UNPACK}")
        if (wrappings := wrappings + 1) > 2:
            raise RefusedError(f"it is an archive in an archive in an archive. {ADVICE}")
        require_size(shown(inner[0].path), inner[0].size, archives.LARGEST_ARCHIVE)
        raw = inner[0].read()
        files, digest = archives.files_in_archive(raw), _digest(raw)
    return files, digest


def _without_copies(files: list[File], notes: list[str]) -> list[File]:
    """A course folder may hold another, such as an earlier submission that was unpacked there."""
    folders = {file.path.parent for file in files if file.kind == "notebook"}
    roots = {folder.parent for folder in folders if folder.name.lower() == BOOK}
    outer = {root for root in roots if roots.isdisjoint(root.parents)}
    if len(outer) > 1:
        raise RefusedError(f"it holds a book in each of {_named(list(outer))}. {UNPACK}")
    if inner := roots - outer:
        notes.append(f"Passed over the second copy of the course in {_named(list(inner))}.")
    if not roots and (packed := [file.path for file in files if file.kind == "archive"]):
        notes.append(f"Passed over {_named(packed)}, for the notebooks that are not packed.")
    return [file for file in files if inner.isdisjoint(file.path.parents)]


def _notebook(name: str, raw: bytes, notes: list[str]) -> Notebook | None:
    brackets = raw.count(b"{") + raw.count(b"[")
    require_count(f"lists and tables in {name}", brackets, archives.MOST_BRACKETS)
    try:
        notebook = parse_notebook(name, decode(raw, name))
    except BadFileError as error:
        notes.append(f"{error} It was passed over.")
        return None
    require_count(f"cells in {name}", len(notebook.cells), archives.MOST_CELLS)
    code = sum(len(cell.text) for cell in notebook.cells if cell.is_code)
    require_size(f"the code in {name}", code, archives.LARGEST_CODE)
    return notebook


def _manifest(
    files: list[File], digests: dict[PurePosixPath, str], notes: list[str]
) -> Manifest | None:
    found = [file for file in files if file.kind == "manifest"]
    if not found:
        return None
    file = min(found, key=lambda file: (len(file.path.parts), file.path))
    require_size(FILE, file.size, MOST_BYTES)
    raw = file.read()
    try:
        manifest = parse_manifest(raw)
    except BadFileError as error:
        notes.append(f"{error} It was passed over.")
        return None
    # By content, so that renaming a notebook is no difference.
    listed = {PurePosixPath(n): d for n, d in manifest.files.items() if n.endswith(".ipynb")}
    known, present = set(listed.values()), set(digests.values())
    changed = [PurePosixPath(path.name) for path, digest in digests.items() if digest not in known]
    names = {path.name for path in changed}
    if changed:
        notes.append(f"Changed or added since `gpulab submit` wrote {FILE}: {_named(changed)}.")
    if lost := [p for p, digest in listed.items() if digest not in present and p.name not in names]:
        notes.append(f"Listed in {FILE}, but missing: {_named(lost)}.")
    return manifest


def _believable(stated: float, path: Path, notes: list[str]) -> datetime:
    """Otherwise one wrong clock would make a submission its team's latest for ever."""
    now = datetime.now(UTC)
    if not stated <= (now + CLOCK_ERROR).timestamp():
        stated = min(path.stat().st_mtime, now.timestamp())
        notes.append("Its date is in the future, so the date of the file was taken instead.")
    return datetime.fromtimestamp(max(stated, 0), UTC)
