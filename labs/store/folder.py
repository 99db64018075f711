"""A folder of measurements: a sub-folder for each machine, and a file for each key.

Files are written whole and never changed in place, so readers and writers need no lock.
"""

import base64
import re
from dataclasses import asdict, replace
from pathlib import Path

from gpulab.errors import BadFileError
from gpulab.files import write_atomically
from gpulab.machine.cpu import Processor
from gpulab.machine.gpu import Device
from gpulab.store.record import Record, digest, read_record

# A result's {suffix: base64} of large files. They are kept beside the measurement and not in it, so
# that the measurement can be copied without them.
ATTACHED = "attached"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.complaints: list[str] = []  # one for each bad file met; such files are passed over

    def path(self, machine: Device | Processor, kind: str, key: str) -> Path:
        name = re.sub(r"[^a-z0-9]+", "-", machine.name.lower()).strip("-")
        return self.folder / f"{name}-{digest(asdict(machine))[:8]}" / f"{kind}-{key[:20]}.json"

    def save(self, record: Record) -> Path:
        path = self.path(record.machine, record.kind, record.key)
        result = dict(record.result)
        for suffix, content in result.pop(ATTACHED, {}).items():
            write_atomically(path.with_suffix(suffix), base64.b64decode(content))
        write_atomically(path, replace(record, result=result).dumps())
        return path

    def load(self, machine: Device | Processor, kind: str, key: str) -> Record | None:
        path = self.path(machine, kind, key)
        record = self._read(path) if path.exists() else None
        if record and record.key != key:
            self._complain(f"{path} holds another measurement, {record.title}. Delete it.")
            return None
        return record

    def devices(self) -> list[Device]:
        """The GPUs that were measured on, the most recently used first."""
        latest = []
        for folder in sorted(self.folder.glob("*/")):
            newest_first = sorted(folder.glob("[!.]*.json"), key=_modified, reverse=True)
            record = next(filter(None, map(self._read, newest_first)), None)
            if record and record.device:
                latest.append((record.date, record.device))
        return [device for _, device in sorted(latest, key=lambda pair: pair[0], reverse=True)]

    def of_kind(self, kind: str) -> list[tuple[Path, Record]]:
        """From every machine."""
        paths = sorted(self.folder.glob(f"*/{kind}-*.json"))
        return [(path, record) for path in paths if (record := self._read(path))]

    def damaged(self) -> list[str]:
        """Read every file, and name the bad ones."""
        for path in sorted(self.folder.rglob("[!.]*.json")):
            self._read(path)
        return self.complaints

    def _read(self, path: Path) -> Record | None:
        try:
            return read_record(path)
        except BadFileError as error:
            self._complain(str(error))
            return None

    def _complain(self, complaint: str) -> None:
        if complaint not in self.complaints:
            self.complaints.append(complaint)


def attachment(record: Record, file: Path | None, suffix: str) -> bytes | None:
    """What came with a measurement that is fresh, or lies beside the `file` of a stored one."""
    if suffix in record.result.get(ATTACHED, {}):
        return base64.b64decode(record.result[ATTACHED][suffix])
    try:
        return file.with_suffix(suffix).read_bytes() if file else None
    except OSError:
        return None


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0
