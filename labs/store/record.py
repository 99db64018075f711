"""One measurement, and its file format."""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gpulab.errors import BadFileError, Finding
from gpulab.machine.cpu import Processor
from gpulab.machine.gpu import Device

FORMAT, VERSION = "gpulab-measurement", 1


@dataclass(frozen=True)
class Record:
    key: str
    kind: str
    title: str
    date: str  # ISO 8601, UTC
    device: Device | None  # None for work on the CPU
    processor: Processor
    software: dict[str, str]
    request: dict[str, Any]  # all that the key covers, besides the machine
    result: dict[str, Any]
    findings: tuple[Finding, ...]

    @property
    def machine(self) -> Device | Processor:
        return self.device or self.processor

    def dumps(self) -> str:
        body = asdict(self) | {"findings": [finding.to_json() for finding in self.findings]}
        fields = {"format": FORMAT, "version": VERSION, "checksum": digest(body), **body}
        lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"


def now() -> str:
    """Dates in this form sort as text."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_record(path: Path) -> Record:
    def bad(cause: str) -> BadFileError:
        return BadFileError(f"{path} {cause}")

    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise bad(f"cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise bad("is truncated, or is not JSON. Copy it again, or delete it.") from None
    if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
        raise bad("is not a gpulab measurement. Move it out of the store.")
    if (version := data.pop("version", None)) != VERSION:
        raise bad(f"has format version {version}, and this gpulab reads {VERSION}. Upgrade gpulab.")
    if data.pop("checksum", None) != digest(data):
        raise bad("has changed since it was measured. Copy it again, or delete it.")
    try:
        data["device"] = data["device"] and Device(**data["device"])
        data["processor"] = Processor(**data["processor"])
        data["findings"] = tuple(Finding.from_json(finding) for finding in data["findings"])
        return Record(**data)
    except (KeyError, TypeError) as error:
        raise bad(f"lacks a measurement's fields ({error}). Delete it.") from None
