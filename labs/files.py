"""Reading what any editor saved, and writing so that nobody sees half a file."""

import codecs
import os
import re
import tomllib
import uuid
from pathlib import Path
from typing import Any

from gpulab.errors import BadFileError


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with plain line endings."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise BadFileError(f"Cannot read {path}: {error.strerror}.") from None
    return decode(raw, str(path))


def decode(raw: bytes, name: str) -> str:
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise BadFileError(f"{name} is not a text file.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    """Also when an editor has put in curly quotes or no-break spaces."""
    text = read_text(path)
    straight = re.sub("[\u201c\u201d\u201e]", '"', text).replace("\xa0", " ").rstrip("\x1a")
    for attempt in (text, straight):
        try:
            return tomllib.loads(attempt)
        except tomllib.TOMLDecodeError as error:
            complaint = str(error)
    place = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    raise BadFileError(
        f"{path} is not valid TOML: {complaint}. Text goes in quotes, and decimals take a point."
        + f"\n    {line}" * bool(line)
    )


def write_atomically(path: Path, content: bytes | str, executable: bool = False) -> None:
    """Replace `path`. A full disk or a kill leaves whatever was there before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        if executable:
            partial.chmod(partial.stat().st_mode | 0o111)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
