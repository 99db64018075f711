"""Asking the system which files it holds in memory, and asking it to hold them or not."""

import ctypes
import math
import mmap
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

SAMPLE = 100  # files: asking takes time, and it is done between epochs

_libc = ctypes.CDLL(None)


def share_held(paths: Sequence[Path]) -> float | None:
    """Of the pages of a sample of the files; None if the system will not say. Nothing is read."""
    try:
        pages = [held for path in paths[:: math.ceil(len(paths) / SAMPLE)] for held in _pages(path)]
    except (OSError, ValueError):  # an empty file cannot be mapped
        return None
    return sum(pages) / len(pages)


def _pages(path: Path) -> list[int]:
    # Of other people's files, Linux says that every page is held, so that nobody can spy on them.
    ours = path.stat().st_uid == os.geteuid() or os.access(path, os.W_OK)
    if sys.platform == "linux" and not ours:
        raise PermissionError
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapped:
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapped)))
        flags = ctypes.create_string_buffer(math.ceil(len(mapped) / mmap.PAGESIZE))
        if _libc.mincore(address, ctypes.c_size_t(len(mapped)), flags):
            raise OSError
    return [flag & 1 for flag in flags.raw]


def warm(paths: Sequence[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # the loader will meet it, and then it is named
            path.read_bytes()


def evict(paths: Sequence[Path]) -> None:
    """Only advice: macOS has no such call, and a file system in memory ignores it."""
    if sys.platform != "linux":
        return
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            with suppress(OSError):
                os.fdatasync(file.fileno())  # a page that is not yet on the disk cannot be dropped
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
