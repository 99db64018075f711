"""Putting a finished folder in the place of the previous one."""

import ctypes
import os
import shutil
import sys
from pathlib import Path

AT_FDCWD = -100
EXCHANGE = 2  # Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP


def replace_folder(target: Path, finished: Path) -> None:
    """Move `finished` to `target`, which is never seen half written."""
    if not target.exists():
        finished.rename(target)
    elif _exchange(target, finished):
        shutil.rmtree(finished, ignore_errors=True)
    else:  # network file systems cannot exchange; `recover` covers a kill between the renames
        target.rename(_set_aside(target))
        try:
            finished.rename(target)
        finally:
            recover(target)


def recover(target: Path) -> None:
    """Finish or undo a replacement that was cut short."""
    previous = _set_aside(target)
    if previous.exists() and not target.exists():
        previous.rename(target)
    shutil.rmtree(previous, ignore_errors=True)


def _set_aside(target: Path) -> Path:
    return target.with_name(f"{target.name}.previous")


def _exchange(first: Path, second: Path) -> bool:
    """Swap two names in one step, which Python's library cannot do."""
    libc = ctypes.CDLL(None)
    one, other = os.fsencode(first), os.fsencode(second)
    if sys.platform == "darwin":
        return bool(libc.renamex_np(one, other, EXCHANGE) == 0)
    if not hasattr(libc, "renameat2"):
        return False
    return bool(libc.renameat2(AT_FDCWD, one, AT_FDCWD, other, EXCHANGE) == 0)
