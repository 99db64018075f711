"""Which of a submission's files matter, from their names and their first bytes."""

import re
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from gpulab.submission import manifest

Kind = Literal["notebook", "manifest", "archive", "link"]

HEAD = 4096  # bytes, from which a file's format is known
ENVIRONMENTS = (".venv", "venv", "site-packages", "node_modules")
GENERATED = ("__macosx", "__pycache__", "_build", "html", "measurements")
NOTEBOOK_NAME = re.compile(r".*\.ipynb(\.txt|\.json)?", re.DOTALL)  # as browsers save them
NOTEBOOK_START = re.compile(r'\s*\{\s*"(cells|nbformat|metadata)"')
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".7z", ".rar")
# Zip files inside, but nobody's submission; and an editor's copies of notebooks.
OTHER_SUFFIXES = (
    *(".npz", ".pt", ".pth", ".whl", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp"),
    *(".pages", ".numbers", ".key", ".bak", ".orig", ".old", ".tmp", "~"),
)
SIGNATURES = {
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x1f\x8b": "gzip",
    b"7z\xbc\xaf": "7z",
    b"Rar!": "RAR",
    b"\xfd7zXZ": "xz",
    b"BZh9": "bzip2",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"%PDF": "PDF",
}


class File(NamedTuple):
    path: PurePosixPath
    kind: Kind
    size: int
    modified: float  # seconds since 1970
    read: Callable[[], bytes]


def format_of(head: bytes) -> str | None:
    if head[257:262] == b"ustar":
        return "tar"
    found = next((name for start, name in SIGNATURES.items() if head.startswith(start)), None)
    if found == "gzip":
        with suppress(zlib.error):
            if zlib.decompressobj(wbits=31).decompress(head, 512)[257:262] == b"ustar":
                return "tar.gz"
    # Leaving out all but ASCII makes UTF-16 and a byte-order mark no different.
    text = head.replace(b"\0", b"").decode("ascii", errors="ignore")
    return found or ("notebook" if NOTEBOOK_START.match(text) else None)


def is_ignored(name: str) -> bool:
    """Whether a file or folder of this name holds only copies, or nothing of the team's."""
    return name.startswith(".") or name.lower() in (*ENVIRONMENTS, *GENERATED)


def kind_of(name: str, head: Callable[[], bytes]) -> Kind | None:
    name = name.lower()
    if name == manifest.FILE:
        return "manifest"
    if name.endswith(OTHER_SUFFIXES):
        return None
    if NOTEBOOK_NAME.fullmatch(name):
        return "notebook"
    found = format_of(head())
    if found == "notebook":
        return "notebook"
    is_archive = found not in (None, "gzip", "PDF") or name.endswith(ARCHIVE_SUFFIXES)
    return "archive" if is_archive else None


def shown(name: object) -> str:
    """A name that is safe to print and to store, whatever bytes it was made of."""
    text = unicodedata.normalize("NFC", str(name))
    text = "".join(letter if letter.isprintable() else "\ufffd" for letter in text[-200:])
    return text if len(text) < 200 else f"…{text}"
