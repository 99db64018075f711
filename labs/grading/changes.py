"""What a run changed, beside the run before it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpulab import units
from gpulab.coursework.rubric import Rubric
from gpulab.files import write_atomically
from gpulab.grading.ledger import Ledger
from gpulab.grading.scoring import Score
from gpulab.store.record import digest, now


class Changes:
    def __init__(self, ledger: Ledger, rubric: Rubric) -> None:
        self._ledger, self.lines = ledger, list[str]()
        self._rubric = asdict(rubric.course) | {
            "labs": {lab.name: lab.points for lab in rubric.labs},
            "questions": {question.number: question.points for question in rubric.questions},
        }
        self._parts = {name: digest(repr(part)) for name, part in self._rubric.items()}
        self.rubric_digest = digest(self._parts)
        self._last = ledger.recall("last-run") or {}
        self._teams: dict[str, str] = {}
        if changed := [
            n for n, part in self._last.get("rubric", {}).items() if part != self._parts.get(n)
        ]:
            self.lines.append(f"The rubric changed: {units.listing(changed)}.")

    def note(self, score: Score, seeds: dict[str, str]) -> None:
        receipt = score.team.receipt
        name, self._teams[receipt.key] = f"scores/{digest(receipt.key)}", receipt.title
        items = {item.title: _state(item.earned, item.status) for item in score.items}
        kept: dict[str, Any] = {
            "team": receipt.key,
            "submission": receipt.digest,
            "rubric": self.rubric_digest,
        }
        before = self._ledger.recall(name)
        if before is None or receipt.key not in self._last.get("teams", [receipt.key]):
            self.lines += [f"{receipt.title}: new."] * bool(self._last)
        else:
            if before["submission"] != receipt.digest:
                self.lines.append(f"{receipt.title}: another submission counts, {receipt.path}.")
            self.lines += [
                f"{receipt.title}: {title} was {before['items'][title]}, and is {state}."
                for title, state in items.items()
                if before["items"].get(title, state) != state
            ]
        self._ledger.keep(name, kept | {"seeds": seeds, "items": items})

    def write(self, path: Path) -> None:
        """Adds to the file, which so holds every run that changed something."""
        gone = (
            title for key, title in self._last.get("teams", {}).items() if key not in self._teams
        )
        self.lines += [f"{title}: no longer counted." for title in gone]
        if self.lines:
            earlier = path.read_bytes() if path.exists() else b""
            entry = "\n    ".join([now(), *self.lines])
            write_atomically(path, earlier + f"{entry}\n".encode())
        self._ledger.keep(f"rubrics/{self.rubric_digest}", self._rubric)
        self._ledger.keep("last-run", {"rubric": self._parts, "teams": self._teams})


def _state(earned: float | None, status: str) -> str:
    return status if earned is None else f"{round(earned, 2):g} ({status})"
