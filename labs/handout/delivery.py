"""Writing a handout into a folder: a new one, or one that a student has worked in.

Every file is replaced in one step, after its backup and after the manifest has learnt of both
versions. So an interruption loses nothing, and running again finishes the job.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path

from gpulab.errors import BadFileError, UsageError
from gpulab.files import write_atomically
from gpulab.handout import manifest
from gpulab.handout.contents import with_own_pages
from gpulab.handout.manifest import Handout, Manifest, is_notebook, parse_manifest
from gpulab.handout.merging import merge


@dataclass
class Changes:
    is_new: bool
    backups: Path
    added: dict[str, bytes] = field(default_factory=dict)
    replaced: dict[str, bytes] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    backed_up: dict[str, bytes] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)  # by path
    unreadable: list[str] = field(default_factory=list)


def manifest_of(folder: Path) -> Manifest | None:
    path = folder / manifest.FILE
    return parse_manifest(path.read_bytes(), str(path)) if path.is_file() else None


def deliver(handout: Handout, folder: Path) -> Changes:
    before = manifest_of(folder)
    if before is None and folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise UsageError(
            f"{folder} is neither empty nor a handout (it has no {manifest.FILE}), so nothing "
            "was written. Name a new folder."
        )
    changes = _plan(handout, folder, before)
    written = changes.added | changes.replaced
    for path in (*written, *changes.removed):
        if not (folder / path).parent.resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"{folder / path} leads outside the handout, so nothing was written.")

    for path, content in changes.backed_up.items():
        write_atomically(changes.backups / path, content)
    write_atomically(folder / manifest.FILE, (before or Manifest()).after(handout).dumps())
    for path in sorted(written, key=lambda path: path == "_toc.yml"):  # last, as it names others
        write_atomically(folder / path, written[path])
    for path in changes.removed:
        (folder / path).unlink()
        with suppress(OSError):
            (folder / path).parent.rmdir()
    return changes


def _plan(handout: Handout, folder: Path, before: Manifest | None) -> Changes:
    changes, known = Changes(before is None, _backup_folder(folder)), before or Manifest()
    for path, new in handout.files.items():
        if not (folder / path).exists():
            changes.added[path] = new
            continue
        present = (folder / path).read_bytes()
        if path == "_toc.yml":
            new = with_own_pages(new, present, {*handout.files, *known.files, *known.notebooks})
        elif is_notebook(path):
            try:
                merged = merge(path, present, new, known.notebooks.get(path, ()))
            except BadFileError:
                changes.unreadable.append(path)
                continue
            new, changes.notes[path] = merged.content, merged.notes
        if new != present:
            changes.replaced[path] = new
            if not known.knows(path, present):
                changes.backed_up[path] = present
    for path in sorted({*known.files, *known.notebooks} - set(handout.files)):
        if (folder / path).is_file() and known.knows(path, (folder / path).read_bytes()):
            changes.removed.append(path)
        elif (folder / path).is_file() and path in known.current:
            changes.notes[path] = ["It is no longer handed out, and is kept for your work in it."]
    return changes


def _backup_folder(folder: Path) -> Path:
    names = (f"{datetime.now():%Y-%m-%d}-{number}" for number in count(1))
    return next(p for name in names if not (p := folder / manifest.BACKUPS / name).exists())
