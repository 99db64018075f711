"""One team's marks, item by item. An item that nobody has judged is open, and never zero."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from gpulab import units
from gpulab.coursework.answers import Answer
from gpulab.coursework.rubric import LabItem, QuestionItem, Rubric
from gpulab.grading import speed
from gpulab.grading.job import Verdict
from gpulab.grading.marks import MarksSheet, Row
from gpulab.grading.teams import Entrant
from gpulab.grading.work import Work

UNGRADED, AWAITING = "ungraded, retry", "awaiting marking"
EMULATED = "passed on the emulator only"
RETRY = "The grader could not judge this lab. That costs you nothing: it will be run again."


@dataclass(frozen=True)
class Item:
    kind: Literal["lab", "question", "speed"]
    name: str
    milestone: str
    points: float
    earned: float | None
    status: str
    remarks: tuple[str, ...] = ()  # for the team

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()}{', milestone' * (self.kind == 'speed')} {self.name}"


@dataclass(frozen=True)
class Score:
    team: Entrant
    items: tuple[Item, ...]
    late: timedelta | None

    @property
    def points(self) -> float:
        return sum(item.points for item in self.items)

    @property
    def earned(self) -> float:
        return sum(item.earned or 0 for item in self.items)

    @property
    def open(self) -> float:
        return sum(item.points for item in self.items if item.earned is None)

    @property
    def is_ungraded(self) -> bool:
        return any(item.status == UNGRADED for item in self.items)

    @property
    def status(self) -> str:
        waits = {i.status: i.kind for i in self.items if i.earned is None}
        words = (f"speed {status}" if kind == "speed" else status for status, kind in waits.items())
        final = "final" + ", with no GPU" * any(item.status == EMULATED for item in self.items)
        return UNGRADED if self.is_ungraded else "; ".join(words) or final


def score(
    team: Entrant,
    work: Work,
    verdicts: Mapping[str, Verdict],
    rubric: Rubric,
    marks: MarksSheet,
    medians: speed.Medians,
) -> Score:
    course, items = rubric.course, []
    for milestone in course.milestones:
        name = milestone.name
        items += [_lab(lab, verdicts[lab.name]) for lab in rubric.labs if lab.milestone == name]
        items += [
            _question(question, work.answers.get(question.number), team, marks, rubric)
            for question in rubric.questions
            if question.milestone == name
        ]
        if milestone.speed:
            pace = speed.pace(course, milestone, verdicts)
            share, status, reason = speed.share(course, milestone, pace, medians)
            earned = None if share is None else share * milestone.speed
            items.append(Item("speed", name, name, milestone.speed, earned, status, (reason,)))
    due, created = course.milestones[-1].due, team.receipt.created
    return Score(team, tuple(items), created - due if due and created > due else None)


def sheet_row(team: Entrant, number: str, answer: Answer) -> Row:
    return Row(team.receipt.key, number, answer.digest, answer.text)


def inherit_marks(team: Entrant, work: Work, marks: MarksSheet) -> None:
    """An unchanged answer keeps its mark when the team gains or loses a member."""
    for number, answer in work.answers.items():
        marks.inherit(sheet_row(team, number, answer), team.receipt.students)


def for_the_marker(verdicts: Mapping[str, Verdict]) -> Iterator[str]:
    """What the team is not told."""
    twins = defaultdict(list)
    for lab, verdict in verdicts.items():
        if verdict.detail:
            hidden = ", on a hidden shape" * (verdict.status == "failed")
            yield f"Lab {lab}{hidden}: {verdict.detail}"
        if verdict.status == "passed":
            yield from (f"Lab {lab}: {note}" for note in verdict.notes)
        if verdict.plan and verdict.status == "passed":
            twins[verdict.plan].append(lab)
    for labs in (labs for labs in twins.values() if len(labs) > 1):
        yield f"Labs {units.listing(labs)} run the very same code."


def _lab(lab: LabItem, verdict: Verdict) -> Item:
    earned = {"passed": lab.points, "ungraded": None}.get(verdict.status, 0.0)
    status, remarks = str(verdict.status), [*(f.message for f in verdict.findings), *verdict.notes]
    if verdict.status == "ungraded":
        status, remarks = UNGRADED, [*remarks, RETRY]
    elif verdict.status == "passed" and verdict.ran_on == "emulator":
        status = EMULATED
    elif verdict.status == "passed" and verdict.ran_on == "gpu":
        status = f"passed on the {verdict.machine}"
        remarks += (
            [f"Both layers take {units.duration(verdict.seconds)}."] if verdict.seconds else []
        )
    elif verdict.findings:
        status = f"failed ({units.listing(list(dict.fromkeys(f.kind for f in verdict.findings)))})"
    return Item("lab", lab.name, lab.milestone, lab.points, earned, status, tuple(remarks))


def _question(
    question: QuestionItem, answer: Answer | None, team: Entrant, marks: MarksSheet, rubric: Rubric
) -> Item:
    about = (question.number, question.milestone, question.points)
    if answer is None:
        return Item("question", *about, 0.0, "not answered")
    row, out_of = sheet_row(team, question.number, answer), rubric.course.marked_out_of
    share, comment = marks.mark(row)
    remarks = (comment,) * bool(comment)
    if share is None:
        remarks += ("It has changed since it was marked.",) * marks.was_marked_before(row)
        return Item("question", *about, None, AWAITING, remarks)
    status = f"marked {round(share * out_of, 2):g} of {out_of:g}"
    return Item("question", *about, share * question.points, status, remarks)
