"""Writing all that a marker and the teams read, one team at a time."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpulab import units
from gpulab.coursework.answers import Answer
from gpulab.coursework.rubric import Rubric
from gpulab.files import write_atomically
from gpulab.grading import gradescope, leaderboard, sandbox, scoring
from gpulab.grading.gradebook import Gradebook
from gpulab.grading.job import Verdict
from gpulab.grading.marks import MarksSheet, Row, row_key
from gpulab.grading.pages import QuestionPages, write_page
from gpulab.grading.roster import Enrolled
from gpulab.grading.scoring import Score
from gpulab.grading.similarity import Similarity
from gpulab.grading.speed import Time
from gpulab.grading.teams import Entrant
from gpulab.grading.work import Work

EXCERPT = 200  # characters of an answer that are held for the marks sheet
MOST_NAMED = 20


class Line(NamedTuple):
    """A team on the class's page."""

    team: Entrant
    passed: int
    earned: float | None
    open: float
    status: str
    notes: list[str]


@dataclass
class Reports:
    out: Path
    rubric: Rubric
    models: Mapping[str, Answer]
    marks: MarksSheet
    roster: Sequence[Enrolled] | None
    questions: QuestionPages

    def __post_init__(self) -> None:
        self._gradebook, self._similarity = Gradebook(self.rubric, self.roster), Similarity()
        self._lines: list[Line] = []
        self._rows: dict[str, list[Row]] = defaultdict(list)  # by question
        self._unmarked: Counter[str] = Counter()
        self._times: list[tuple[str, Time]] = []
        self._unconfined = False

    @property
    def ungraded(self) -> list[Line]:
        return [line for line in self._lines if line.earned is None]

    def add(
        self,
        score: Score,
        work: Work,
        verdicts: Mapping[str, Verdict],
        best: Time | None,
        alias: str | None,
    ) -> None:
        team, folder = score.team, self.out / "teams" / score.team.folder
        self._page(folder / "feedback.html", score=score, work=work, alias=alias)
        write_atomically(folder / "results.json", gradescope.results(score))
        self._gradebook.add(score)
        self._add_answers(score, work)
        for lab in (lab for lab in verdicts if lab in work.labs):
            self._similarity.add(team.receipt.key, lab, work.labs[lab])
        if best:
            self._times.append((alias or team.receipt.title, best))
        self._unconfined |= not all(verdict.confined for verdict in verdicts.values())
        passed = sum(verdict.status == "passed" for verdict in verdicts.values())
        notes = [*team.receipt.notes, *team.notes(), *scoring.for_the_marker(verdicts)]
        earned = None if score.is_ungraded else score.earned
        self._lines.append(Line(team, passed, earned, score.open, score.status, notes))

    def _add_answers(self, score: Score, work: Work) -> None:
        items = {item.name: item for item in score.items if item.kind == "question"}
        for question in self.rubric.questions:
            number, team = question.number, score.team
            if answer := work.answers.get(number):
                row, item = scoring.sheet_row(team, number, answer), items[number]
                self._rows[number].append(row._replace(answer=answer.text[:EXCERPT]))
                self._unmarked[number] += item.earned is None
                self.questions.add(question, team=team, answer=answer, item=item, key=row_key(row))
                model = self.models.get(number, Answer(""))
                self._similarity.add_answer(row.team, number, answer.text, model.text)

    def finish(self, refused: Mapping[str, str]) -> list[str]:
        """Returns what needs the marker's attention."""
        out, questions = self.out, self.rubric.questions
        teams = {line.team.receipt.key: line.team for line in self._lines}
        rows = (row for question in questions for row in self._rows[question.number])
        self.marks.write(rows, self.rubric.course.marked_out_of)
        self._gradebook.write(out / "gradebook.csv", refused)
        for question in questions:
            answered = {row.team for row in self._rows[question.number]}
            self.questions.write(
                out / "questions" / f"{question.number}.html",
                question,
                course=self.rubric.course,
                model=self.models.get(question.number),
                silent=[team.receipt.title for key, team in teams.items() if key not in answered],
            )
        matches, attention = self._similarity.matches(), self._attention(refused)
        self._page(out / "similar.html", matches=matches, teams=teams)
        self._page(out / "leaderboard.html", boards=leaderboard.rankings(self._times))
        self._page(
            out / "index.html",
            attention=attention,
            teams=self._lines,
            questions=questions,
            answered=self._rows,
            unmarked=self._unmarked,
            matches=len(matches),
            has_changes=(out / "changes.txt").exists(),
        )
        self._tidy(refused)
        return attention

    def _attention(self, refused: Mapping[str, str]) -> list[str]:
        lines = [f"Some labs ran without bubblewrap. {sandbox.UNCONFINED}"] * self._unconfined
        lines += [f"Not graded: {reason}" for reason in refused.values()]
        for heading, names in {
            "Ungraded, to retry": [line.team.receipt.title for line in self.ungraded],
            "Missing": [f"{s.name} ({s.id})".strip() for s in self._gradebook.missing()],
            "Not on the roster": self._gradebook.strangers(),
            "Members or name changed, or an ID is in two teams": [
                line.team.receipt.title for line in self._lines if line.team.notes()
            ],
        }.items():
            more = [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
            lines += [f"{heading}: {'; '.join(names[:MOST_NAMED] + more)}."] * bool(names)
        if unmarked := self._unmarked.total():
            lines.append(f"Awaiting marking in marks.csv: {units.count(unmarked, 'answer')}.")
        return lines

    def _tidy(self, refused: Mapping[str, str]) -> None:
        """Nothing stays that is no longer true; and Gradescope finds a lone team's results."""
        folders = [self.out / "teams" / line.team.folder for line in self._lines]
        for stale in {file.parent for file in self.out.glob("teams/*/results.json")} - {*folders}:
            shutil.rmtree(stale)
        pages = {f"{question.number}.html" for question in self.rubric.questions}
        for page in (p for p in self.out.glob("questions/*.*.html") if p.name not in pages):
            page.unlink()
        lone = self.out / "results.json"
        if len(folders) + len(refused) != 1:
            lone.unlink(missing_ok=True)
        elif folders:
            write_atomically(lone, (folders[0] / lone.name).read_bytes())
        else:
            write_atomically(lone, gradescope.refusal(*refused.values()))

    def _page(self, path: Path, **values: object) -> None:
        write_page(path, path.stem, course=self.rubric.course, **values)
