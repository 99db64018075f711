"""The grader's memory, which makes a rerun short and a regrade the same.

Each file is written whole, so an interruption loses only the jobs in hand.
"""

import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpulab.errors import BadFileError
from gpulab.files import write_atomically
from gpulab.grading.job import Verdict
from gpulab.grading.work import Receipt, Work

FORMAT, VERSION = "gpulab-grading", 1
FOLDER = "record"


class Ledger:
    def __init__(self, out: Path) -> None:
        self.folder = out / FOLDER
        if self.recall("class") is None:
            self.keep("class", {"seed": secrets.token_hex(16)})
        self.seed: str = (self.recall("class") or {})["seed"]

    def keep(self, name: str, content: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, "version": VERSION, "content": content}, default=str)
        write_atomically(self.folder / f"{name}.json", text + "\n")

    def recall(self, name: str) -> dict[str, Any] | None:
        path = self.folder / f"{name}.json"
        try:
            data = json.loads(path.read_bytes())
            found, content = (data["format"], data["version"]), dict(data["content"])
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError):
            raise BadFileError(
                f"{path} is truncated, or is not the grader's. Restore it; or delete it, and it "
                "is made again."
            ) from None
        if found != (FORMAT, VERSION):
            raise BadFileError(
                f"{path} has format version {found[1]}, and this gpulab reads {VERSION}. "
                "Upgrade gpulab."
            )
        return content

    def remember(self, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """What was given, with earlier runs' values for what is None."""
        known = (self.recall(name) or {}) | {k: v for k, v in given.items() if v is not None}
        self.keep(name, known)
        return known

    def admit(self, receipt: Receipt, work: Work) -> None:
        for kind, content in (("work", work), ("receipts", receipt)):
            self.keep(f"{kind}/{receipt.number}", content.to_json())

    def forget(self, receipt: Receipt) -> None:
        for kind in ("receipts", "work"):
            (self.folder / kind / f"{receipt.number}.json").unlink(missing_ok=True)

    def receipts(self) -> Iterator[Receipt]:
        for path in sorted(self.folder.glob("receipts/[!.]*.json")):
            yield Receipt.from_json(self.recall(f"receipts/{path.stem}") or {})

    def work(self, receipt: Receipt) -> Work:
        if (content := self.recall(f"work/{receipt.number}")) is None:
            raise BadFileError(f"{self.folder} has lost {receipt.path}. Give that file again.")
        return Work.from_json(content)

    def verdict(self, key: str) -> Verdict | None:
        content = self.recall(f"verdicts/{key}")
        return Verdict.from_json(content) if content else None

    def keep_verdict(self, key: str, verdict: Verdict) -> None:
        self.keep(f"verdicts/{key}", verdict.to_json())
