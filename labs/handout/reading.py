"""Reading a handout that a student was given, as a folder or a zip file."""

import zipfile
import zlib
from pathlib import Path

from gpulab import units
from gpulab.errors import BadFileError
from gpulab.handout import manifest
from gpulab.handout.manifest import Handout, is_in_package, is_notebook, parse_manifest

LARGEST = 2**30  # bytes, unpacked
DEEPEST = 3  # folders round the handout
ADVICE = "Fetch the handout again, and give it as it came."


def read_handout(source: Path) -> Handout:
    if source.is_dir():
        return _read(source, source)
    if not source.exists():
        raise BadFileError(f"There is no {source}. Name the new handout's zip file or folder.")
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST:
                raise BadFileError(f"{source} unpacks to over {units.size(LARGEST)}. {ADVICE}")
            return _read(zipfile.Path(archive), source)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise BadFileError(f"{source} is truncated, or is not a zip file. {ADVICE}") from None


def _read(outermost: Path | zipfile.Path, source: Path) -> Handout:
    top = _top(outermost, source)
    listed = parse_manifest((top / manifest.FILE).read_bytes(), f"{source}'s {manifest.FILE}")
    files = {}
    for path in listed.current:
        if not (top / path).is_file():
            if path.startswith("."):  # many ways of copying leave these behind
                continue
            raise BadFileError(f"{source} lacks {path}. {ADVICE}")
        files[path] = (top / path).read_bytes()
        # Somebody's work must not be taken for the lesson, nor a damaged package for a new one.
        if (is_notebook(path) or is_in_package(path)) and not listed.knows(path, files[path]):
            raise BadFileError(f"In {source}, {path} has changed since it was made. {ADVICE}")
    return Handout(listed.milestones, files)


def _top(outermost: Path | zipfile.Path, source: Path) -> Path | zipfile.Path:
    level = [outermost]
    for _ in range(DEEPEST + 1):
        found = [folder for folder in level if (folder / manifest.FILE).is_file()]
        if len(found) == 1:
            return found[0]
        if found:
            names = units.listing(sorted(folder.name for folder in found))
            raise BadFileError(f"{source} holds several handouts: {names}. Name one.")
        level = [inner for folder in level for inner in folder.iterdir() if inner.is_dir()]
    raise BadFileError(f"{source} is not a handout: it has no {manifest.FILE}. {ADVICE}")
