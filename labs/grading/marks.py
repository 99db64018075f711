"""The marks sheet, which the marker fills in and the grader merges."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gpulab.grading.marks_file import Entry, MarksFile, read_marks, write_marks

EXCERPT = 200  # characters
CHANGED = "changed since it was marked"
REPLACED = "not current: the answer has changed"
ABSENT = "not current: not in this run"


class Row(NamedTuple):
    team: str
    question: str
    answer_digest: str
    answer: str


class Mark(NamedTuple):
    share: float | None  # None is awaiting marking
    comment: str


def row_key(row: Row) -> str:
    """Names the team's question, then its answer, in a form that no spreadsheet alters."""
    place = hashlib.sha256(json.dumps([row.team, row.question]).encode()).hexdigest()
    answer = hashlib.sha256(row.answer_digest.encode()).hexdigest()
    return f"key-{place[:12]}-{answer[:16]}"


def _place(key: str) -> str:
    return key.rpartition("-")[0]


class MarksSheet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = MarksFile()
        self._marked: Counter[str] = Counter()  # how many answers have a mark, by place
        self._teams: dict[str, set[str]] = defaultdict(set)  # by student
        self._inherited: dict[str, Entry] = {}
        self._merge_saved()

    def mark(self, row: Row) -> Mark:
        entry = self._file.entries.get(row_key(row))
        return Mark(entry.share, entry.comment) if entry else Mark(None, "")

    def inherit(self, row: Row, students: Iterable[str]) -> None:
        """Takes over the mark that this answer has under an earlier team of any of `students`."""
        if self.mark(row).share is not None:
            return
        for team in sorted({team for student in students for team in self._teams[student]}):
            entry = self._file.entries.get(row_key(row._replace(team=team)))
            if entry and entry.share is not None:
                self._inherited[row_key(row)] = self._file.entries[row_key(row)] = entry

    def was_marked_before(self, row: Row) -> bool:
        """Whether another answer of this team to this question has a mark."""
        return self._marked[_place(row_key(row))] > (self.mark(row).share is not None)

    def write(self, rows: Iterable[Row], out_of: float) -> None:
        """Takes in what the marker has saved meanwhile, which `mark` gives from then on."""
        # The rows may be slow to come, and the marker may save until the last has.
        current = {row_key(row): row._replace(answer=_excerpt(row.answer)) for row in rows}
        self._merge_saved()
        entries = {key: self._entry(key, row, out_of) for key, row in current.items()}
        places = set(map(_place, current))
        for key, entry in self._file.entries.items():
            if key not in current and entry.is_filled_in:
                entries[key] = replace(entry, status=REPLACED if _place(key) in places else ABSENT)
        self._file = replace(self._file, entries=entries)
        write_marks(self.path, self._file)

    def _entry(self, key: str, row: Row, out_of: float) -> Entry:
        entry = self._file.entries.get(key, Entry())
        is_marked = entry.share is not None
        return replace(
            entry,
            question=f"Q{row.question}",  # a spreadsheet would turn 2.10 into 2.1
            team=row.team,
            answer=row.answer,
            out_of=entry.out_of if is_marked else out_of,
            status=CHANGED if not is_marked and self.was_marked_before(row) else "",
        )

    def _merge_saved(self) -> None:
        if self.path.exists():
            saved = read_marks(self.path)
            self._file = replace(saved, entries=self._file.entries | saved.entries)
        entries = self._file.entries
        entries |= {k: e for k, e in self._inherited.items() if entries[k].share is None}
        for team in {entry.team for entry in entries.values()}:
            for student in team.split("+"):
                self._teams[student].add(team)
        self._marked = Counter(_place(key) for key in entries if entries[key].share is not None)


def _excerpt(answer: str) -> str:
    words = " ".join(re.sub(r"\(data:[^)\s]*", "(picture", answer).split())
    return words if len(words) <= EXCERPT else words[: EXCERPT - 1] + "…"
