"""`submission.json`: when an archive was made, for which milestone, and what it holds."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from gpulab.errors import BadFileError

FILE = "submission.json"
FORMAT, VERSION = "gpulab-submission", 1
MOST_BYTES, LONGEST_MILESTONE = 8 * 2**20, 200
SHA256 = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class Manifest:
    created: datetime  # by the team's own clock
    milestone: str  # empty if the course file could not be read
    files: dict[str, str]  # the SHA-256 of every other file, by its path from the top folder

    def dumps(self) -> str:
        fields = {
            "format": FORMAT,
            "version": VERSION,
            "created": self.created.isoformat(timespec="seconds"),
            "milestone": self.milestone,
            "files": self.files,
        }
        return json.dumps(fields, indent=1) + "\n"


def parse_manifest(raw: bytes) -> Manifest:
    """`raw` is untrusted. The time comes back in UTC."""
    if len(raw) > MOST_BYTES:
        raise _bad("is too large to be a list of a submission's files.")
    try:
        fields = json.loads(raw)
    except (ValueError, RecursionError):
        raise _bad("is truncated, or is not JSON.") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise _bad("was not written by `gpulab submit`.")
    version, milestone, files = (fields.get(name) for name in ("version", "milestone", "files"))
    if type(version) is not int or version < 1:
        raise _bad("has no format version.")
    if version > VERSION:
        raise BadFileError(
            f"{FILE} has format version {version}, and this gpulab reads {VERSION}. Upgrade gpulab."
        )
    if not (_is_text(milestone) and len(str(milestone)) <= LONGEST_MILESTONE):
        raise _bad("does not name a milestone.")
    if not isinstance(files, dict) or not all(map(_is_entry, files.items())):
        raise _bad("does not list the files as paths inside the archive, each with its SHA-256.")
    return Manifest(_moment(fields.get("created")), str(milestone), files)


def _moment(text: object) -> datetime:
    try:
        if isinstance(text, str) and (moment := datetime.fromisoformat(text)).tzinfo:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise _bad("does not say when it was made, as a time with a zone.")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\0-\x1f\x7f\ud800-\udfff]", value)


def is_inner_path(path: str) -> bool:
    """Whether it stays inside the archive's folder, on any system."""
    return _is_text(path) and "\\" not in path and not {"", ".", ".."} & set(path.split("/"))


def _is_entry(entry: tuple[str, object]) -> bool:
    path, checksum = entry
    return is_inner_path(path) and isinstance(checksum, str) and bool(SHA256.fullmatch(checksum))


def _bad(cause: str) -> BadFileError:
    return BadFileError(f"{FILE} {cause} Make the archive again with `gpulab submit`.")
