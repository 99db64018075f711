"""Listing a zip or tar archive that nobody trusts, in memory and within limits."""

import gzip
import io
import re
import stat
import struct
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple, cast

from gpulab import units
from gpulab.errors import BadFileError
from gpulab.grading.file_kinds import (
    ENVIRONMENTS,
    HEAD,
    File,
    format_of,
    is_ignored,
    kind_of,
    shown,
)

MIB = 2**20
LARGEST_ARCHIVE = 200 * MIB
LARGEST_UNPACKED = 1024 * MIB
LARGEST_NOTEBOOK = 20 * MIB
LARGEST_NOTEBOOKS = 100 * MIB  # all of a submission's together
LARGEST_CODE = 1 * MIB  # in the code cells of a notebook
MOST_ENTRIES = 50_000
MOST_NOTEBOOKS = 100
MOST_CELLS = 1_000  # in a notebook
MOST_BRACKETS = 1_000_000  # in a notebook's JSON: each costs far more memory than its one byte
DEEPEST = 32  # folders
# What zipfile, tarfile and gzip may go through before they hand over an entry.
LARGEST_ZIP_LISTING = 16 * MIB
LARGEST_TAR_HEADER = 64 * 2**10
LARGEST_TAR_LISTING = 96 * MIB
MOST_TAR_ATTRIBUTES = 64
MOST_READS = 1_000_000

ADVICE = "Hand in the archive that `gpulab submit` writes."
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error, OSError, EOFError),
    *(ValueError, IndexError, OverflowError, NotImplementedError, RecursionError),
)


class RefusedError(BadFileError):
    """Its message says why, and follows the submission's name."""


class Entry(NamedTuple):
    name: str
    type: int  # as in the stat module
    size: int
    modified: float
    read: Callable[[int], bytes]  # at most that much


def require_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise RefusedError(f"{what} is over the limit of {units.size(limit)}. {ADVICE}")


def require_count(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise RefusedError(f"it has more than the limit of {limit:,} {what}. {ADVICE}")


def files_in_archive(raw: bytes) -> list[File]:
    """The files that matter. Every entry is checked, but none is unpacked until it is read."""
    found = format_of(raw[:HEAD])
    if found not in ("zip", "tar", "tar.gz"):
        what = f"a {found} file, " if found else "" if raw else "empty, "
        raise RefusedError(f"it is {what}not a zip or tar archive or a notebook. {ADVICE}")
    files, seen, unpacked = [], set(), 0
    with _naming_damage():
        entries = _zip_entries(raw) if found == "zip" else _tar_entries(raw, found == "tar.gz")
        for count, entry in enumerate(entries, 1):
            require_count("files and folders", count, MOST_ENTRIES)
            require_size("its unpacked size", unpacked := unpacked + entry.size, LARGEST_UNPACKED)
            if not (path := _checked_path(entry)):
                continue
            if str(path) in seen:
                raise RefusedError(f"it holds {shown(path)} twice. {ADVICE}")
            seen.add(str(path))
            if not any(map(is_ignored, path.parts)) and (
                kind := kind_of(path.name, partial(entry.read, HEAD))
            ):
                files.append(File(path, kind, entry.size, entry.modified, partial(_whole, entry)))
    return files


def _checked_path(entry: Entry) -> PurePosixPath | None:
    """None for a folder, and for what is in a Python environment, which always has links."""
    name = entry.name.replace("\\", "/")
    path = PurePosixPath(name)
    if name == "/":  # Dropbox lists the archive itself so
        return None
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", name):
        raise RefusedError(f"the path {shown(name)} leads outside the archive. {ADVICE}")
    if entry.type == stat.S_IFDIR or not set(path.parts).isdisjoint(ENVIRONMENTS):
        return None
    if entry.type != stat.S_IFREG:
        what = "a link" if entry.type == stat.S_IFLNK else "a device or other special file"
        raise RefusedError(f"{shown(name)} is {what}. {ADVICE}")
    require_count("folders inside one another", len(path.parts) - 1, DEEPEST)
    return path


def _whole(entry: Entry) -> bytes:
    with _naming_damage():
        content = entry.read(entry.size + 1)
        if len(content) != entry.size:
            raise EOFError
    return content


@contextmanager
def _naming_damage() -> Iterator[None]:
    """The archive is in memory, so no error here is the machine's."""
    try:
        yield
    except DAMAGE:
        raise RefusedError("the archive is truncated or damaged. Upload it again.") from None


class _Metered(io.BytesIO):
    """zipfile reads any listing at one go, and gzip any amount of padding a byte at a time."""

    reads = 0

    def read(self, size: int | None = -1) -> bytes:
        self.reads += 1
        require_size("its list of files", size or 0, LARGEST_ZIP_LISTING)
        if self.reads > MOST_READS:
            raise EOFError
        return super().read(size)


def _take(stream: IO[bytes], size: int) -> bytes:
    return b"".join(stream.read(min(MIB, size - start)) for start in range(0, size, MIB))


def _zip_entries(raw: bytes) -> Iterator[Entry]:
    archive = zipfile.ZipFile(_Metered(raw))
    if sum(info.compress_size for info in archive.infolist()) > len(raw):
        raise zipfile.BadZipFile  # entries overlap

    def read(info: zipfile.ZipInfo, size: int) -> bytes:
        # zipfile sets no bound on what the other methods unpack.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise RefusedError(f"it is compressed by another method than Deflate. {ADVICE}")
        with archive.open(info) as stream:
            return _take(stream, size)

    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & 0x800:  # many programs write UTF-8 without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if info.flag_bits & 1:
            raise RefusedError(f"{shown(name)} is encrypted with a password. {ADVICE}")
        usual = stat.S_IFDIR if name.endswith(("/", "\\")) else stat.S_IFREG
        kind = stat.S_IFMT(info.external_attr >> 16)
        kind = usual if kind in (0, stat.S_IFREG) else kind
        yield Entry(name, kind, info.file_size, _zip_time(info), partial(read, info))


def _zip_time(info: zipfile.ZipInfo) -> float:
    """A zip's own times have no zone, and are taken to be in this machine's."""
    universal = re.search(rb"UT[\x05\x09\x0d]\0[\x01\x03\x05\x07](....)", info.extra, re.DOTALL)
    if universal:
        return int.from_bytes(universal[1], "little")
    return time.mktime((*info.date_time, 0, 0, -1))


class _TarHeaders:
    """The stream as tarfile sees it, which would take in headers of any size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.total, self.last = 0, b""

    def read(self, size: int) -> bytes:
        self.total += size
        require_size("the header of a file", size, LARGEST_TAR_HEADER)
        require_size("its list of files", self.total, LARGEST_TAR_LISTING)
        if size < 0:
            raise tarfile.HeaderError
        self.last = self.stream.read(size)
        if re.search(rb"(?<!\d)\d{256}", self.last):  # older tarfiles take quadratic time on it
            raise tarfile.HeaderError
        return self.last


def _tar_entries(raw: bytes, compressed: bool) -> Iterator[Entry]:
    stream = cast(
        IO[bytes], gzip.GzipFile(fileobj=_Metered(raw)) if compressed else io.BytesIO(raw)
    )
    headers = _TarHeaders(stream)

    def read(member: tarfile.TarInfo, size: int) -> bytes:
        stream.seek(member.offset_data)
        return _take(stream, min(size, member.size))

    with tarfile.TarFile(fileobj=cast(IO[bytes], headers), encoding="utf-8") as archive:
        for member in archive:
            if member.size < 0 or len(member.pax_headers) > MOST_TAR_ATTRIBUTES:
                raise tarfile.HeaderError
            require_size("its unpacked size", archive.offset, LARGEST_UNPACKED)
            yield Entry(
                member.name, _tar_type(member), member.size, member.mtime, partial(read, member)
            )
    # tarfile stops at damage as quietly as at the end, and gzip's checksum comes after both.
    if headers.last != bytes(tarfile.BLOCKSIZE):
        raise tarfile.HeaderError
    stream.read(MIB)


def _tar_type(member: tarfile.TarInfo) -> int:
    if member.issym() or member.islnk():
        return stat.S_IFLNK
    if member.isreg() and not member.issparse():
        return stat.S_IFREG
    return stat.S_IFDIR if member.isdir() else stat.S_IFCHR
