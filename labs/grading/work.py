"""What the grader keeps of a submission: who made it, its lab cells and its answers."""

import re
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from gpulab.catalog.labs import LABS
from gpulab.cells.notebooks import find_cells
from gpulab.cells.syntax import lab_of
from gpulab.coursework.answers import Answer, answers_in
from gpulab.coursework.team import Member, Team, plain_id, team_in
from gpulab.errors import BadFileError
from gpulab.grading.intake import Submission
from gpulab.store.record import digest

PLACEHOLDER = re.compile(r"[\W_]*(n/?a|none|tb[acd]|x+|0+|id)?[\W_]*")


@dataclass(frozen=True)
class Receipt:
    """The small part, which is held for the whole class at once."""

    path: str
    digest: str
    created: datetime
    team: Team
    notes: tuple[str, ...]

    @property
    def students(self) -> list[str]:
        """What tells each member from the rest of the class. With none, the file stands in."""
        return list(dict.fromkeys(map(identity, self.team.members))) or [f"file:{self.path}"]

    @property
    def key(self) -> str:
        """The same for every submission by these students, whatever they call the team."""
        return "+".join(sorted(self.students))

    @property
    def number(self) -> str:
        """The same for a file that was moved, unless only its place says whose it is."""
        return digest([self.digest, self.key])

    @property
    def title(self) -> str:
        names = ", ".join(member.name or member.id for member in self.team.members)
        return self.team.name or names or self.path.rpartition("/")[2]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"created": self.created.isoformat()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Receipt":
        team = Team(data["team"]["name"], tuple(Member(*m) for m in data["team"]["members"]))
        created = datetime.fromisoformat(data["created"])
        return cls(data["path"], data["digest"], created, team, tuple(data["notes"]))


@dataclass(frozen=True)
class Work:
    labs: dict[str, list[str]]  # each one's cells
    unclear: dict[str, str]  # by lab, why its cells cannot be told
    answers: dict[str, Answer]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Work":
        answers = {n: Answer(a["text"], tuple(a["pictures"])) for n, a in data["answers"].items()}
        return cls(data["labs"], data["unclear"], answers)


def identity(member: Member) -> str:
    plain = plain_id(member.id)
    return f"name:{member.name.casefold()}" if PLACEHOLDER.fullmatch(plain) else plain


def extract(submission: Submission, lessons: frozenset[str]) -> tuple[Receipt, Work]:
    """None of it is run."""
    notebooks, notes = submission.notebooks, list(submission.notes)
    try:
        team = team_in(notebooks)
        notes += ["The front page names no members."] * (not team.members)
    except BadFileError as error:
        team = Team()
        notes.append(str(error))

    work = Work({}, {}, {})
    named = [(n, {lab_of(cell.text) for cell in n.cells if cell.is_code}) for n in notebooks]
    for lab in LABS:
        try:
            if cells := find_cells(lab, (notebook for notebook, labs in named if lab in labs)):
                work.labs[lab] = list(cells.texts)
        except BadFileError as error:
            work.unclear[lab] = str(error)
    for number, versions in answers_in(notebooks, lessons).items():
        work.answers[number] = versions[0] if len(versions) == 1 else _together(versions)

    path = str(submission.path.absolute()).encode(errors="replace").decode()
    return Receipt(path, submission.digest, submission.created, team, tuple(notes)), work


def _together(versions: list[Answer]) -> Answer:
    """Which copy of the cell was meant is for the marker to say."""
    texts = (f"[Version {n} of {len(versions)}]\n{a.text}" for n, a in enumerate(versions, 1))
    return Answer("\n\n".join(texts), tuple(p for answer in versions for p in answer.pictures))
