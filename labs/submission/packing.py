"""Writing the zip, and reading it back."""

import hashlib
import io
import stat
import zipfile
import zlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from gpulab.errors import BadFileError
from gpulab.files import write_atomically
from gpulab.submission.manifest import FILE, Manifest, parse_manifest

TOP = "submission"


def write_archive(path: Path, files: Mapping[str, bytes], milestone: str, now: datetime) -> str:
    """Returns the SHA-256 of what is on the disk. An earlier archive stays until this is whole."""
    manifest = Manifest(now, milestone, {name: _sha256(files[name]) for name in sorted(files)})
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in [(FILE, manifest.dumps().encode()), *sorted(files.items())]:
            entry = zipfile.ZipInfo(f"{TOP}/{name}", now.timetuple()[:6])
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    verify(stream.getvalue(), path)
    write_atomically(path, stream.getvalue())
    written = path.read_bytes()
    verify(written, path)
    return _sha256(written)


def verify(raw: bytes, path: Path) -> None:
    """That it holds exactly the files of its manifest."""
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            listed = parse_manifest(archive.read(f"{TOP}/{FILE}")).files
            names = [name for name in archive.namelist() if name != f"{TOP}/{FILE}"]
            found = {name.removeprefix(f"{TOP}/"): _sha256(archive.read(name)) for name in names}
        is_whole = found == listed and len(names) == len(listed)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError):
        is_whole = False
    if not is_whole:
        raise BadFileError(
            f"{path} does not read back as it was written, so do not hand it in. "
            "Submit again with --out, to another disk."
        )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
