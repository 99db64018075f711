"""The gradebook: one row for each student, and with a roster for those who are missing too."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from pathlib import Path

from gpulab.coursework.rubric import Rubric
from gpulab.coursework.team import plain_id
from gpulab.grading.roster import Enrolled
from gpulab.grading.scoring import Item, Score
from gpulab.grading.sheets import Value, write_table
from gpulab.grading.work import identity

Entry = dict[str, Value]


class Gradebook:
    def __init__(self, rubric: Rubric, roster: Sequence[Enrolled] | None) -> None:
        self._rubric = rubric
        self._roster = {plain_id(student.id): student for student in roster or ()}
        self._rows: dict[str, Entry] = {}

    def add(self, score: Score) -> None:
        receipt, shared = score.team.receipt, self._marks(score)
        members = {identity(member): member for member in receipt.team.members}
        for student in score.team.students:
            known = self._roster.get(student) or members.get(student)
            notes = [*receipt.notes, *score.team.notes()]
            notes += ["Not on the roster."] * (bool(self._roster) and student not in self._roster)
            self._rows[student] = shared | {
                "Student ID": known and known.id,
                "Name": known and known.name,
                "Notes": " ".join(notes),
            }

    def missing(self) -> list[Enrolled]:
        return [student for key, student in self._roster.items() if key not in self._rows]

    def strangers(self) -> list[str]:
        """Those who submitted, and are not on the roster."""
        rows = (row for key, row in self._rows.items() if self._roster and key not in self._roster)
        return [f"{row['Name'] or row['Team']} ({row['Student ID'] or 'no ID'})" for row in rows]

    def write(self, path: Path, refused: Mapping[str, str]) -> None:
        rows = [*self._rows.values()]
        rows += [{"Student ID": s.id, "Name": s.name, "Status": "missing"} for s in self.missing()]
        rows.sort(key=lambda row: (str(row["Name"] or "").casefold(), str(row["Student ID"])))
        rows += [
            {"Status": "unreadable", "File": file, "Notes": why} for file, why in refused.items()
        ]
        header = [
            *("Student ID", "Name", "Team", "Status", "Score", "Out of", "Still open"),
            *(f"Milestone {milestone.name}" for milestone in self._rubric.course.milestones),
            *(f"Lab {lab.name}" for lab in self._rubric.labs),
            *("Questions", "Speed", "Submitted (UTC)", "Hours late", "File", "SHA-256", "Notes"),
        ]
        write_table(path, header, ([row.get(column) for column in header] for row in rows))

    def _marks(self, score: Score) -> Entry:
        receipt = score.team.receipt
        row: Entry = {
            "Team": receipt.title,
            "Status": score.status,
            # Left empty, so that importing the column cannot turn a retry into a low mark.
            "Score": None if score.is_ungraded else round(score.earned, 2),
            "Out of": round(score.points, 2),
            "Still open": round(score.open, 2),
            "Questions": _subtotal(i for i in score.items if i.kind == "question"),
            "Speed": _subtotal(i for i in score.items if i.kind == "speed"),
            "Submitted (UTC)": f"{receipt.created.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
            "Hours late": round(score.late.total_seconds() / 3600, 2) if score.late else None,
            "File": receipt.path,
            "SHA-256": receipt.digest,
        }
        for name in (milestone.name for milestone in self._rubric.course.milestones):
            row[f"Milestone {name}"] = _subtotal(i for i in score.items if i.milestone == name)
        return row | {item.title: _subtotal([item]) for item in score.items if item.kind == "lab"}


def _subtotal(items: Iterable[Item]) -> Value:
    """In words, where a number would pass for a mark."""
    items = list(items)
    waiting = [item for item in items if item.earned is None]
    earned = sum(item.earned or 0 for item in items)
    for item in waiting:
        if item.kind == "lab" or not earned:
            return item.status
    return round(earned, 2) if items else None
