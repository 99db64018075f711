"""`gpulab grade`: read the submissions, run what has no verdict, and write the reports."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import filelock

from gpulab import units
from gpulab.cells.notebook_files import Notebook, read_notebook
from gpulab.coursework.answers import answers_in
from gpulab.coursework.course_file import read_course
from gpulab.coursework.rubric import Rubric, rubric_of
from gpulab.errors import BadFileError, UnavailableError, UsageError
from gpulab.grading import intake, leaderboard, ledger, sandbox, scoring, speed
from gpulab.grading.changes import Changes
from gpulab.grading.examiner import Examiner
from gpulab.grading.ledger import Ledger
from gpulab.grading.marks import MarksSheet
from gpulab.grading.pages import QuestionPages
from gpulab.grading.reporting import Reports
from gpulab.grading.roster import Enrolled, read_roster
from gpulab.grading.teams import Entrant, entrants
from gpulab.grading.work import extract

WRITTEN = ("index.html", "gradebook.csv", "teams", "questions", "similar.html", "leaderboard.html")
CHANGES_SHOWN = 10


@dataclass(frozen=True)
class Options:
    submissions: Sequence[Path]
    out: Path
    course: Path
    milestone: str | None = None
    roster: Path | None = None
    scheduler: str | None = None
    aliases: bool | None = None
    regrade: bool = False
    new_median: bool = False
    only: bool = False


def grade(options: Options) -> bool:
    """True unless something must be tried again."""
    out, book = options.out.absolute(), _book(options.course)
    course = read_course(options.course)
    course.through(options.milestone)  # these mistakes stop us before anything is written
    roster = read_roster(options.roster) if options.roster else None
    paths = [p for p in intake.expand(options.submissions) if not p.absolute().is_relative_to(out)]
    with _sole_run(out), QuestionPages() as question_pages:
        MarksSheet(out / "marks.csv")  # a bad mark stops us now, and not after a long run
        record = Ledger(out)
        given = {"milestone": options.milestone, "roster": roster, "aliases": options.aliases}
        chosen = record.remember("options", given)
        options = replace(options, aliases=chosen.get("aliases"))
        roster = [Enrolled(*student) for student in chosen.get("roster", ())] or None
        rubric = rubric_of(course.through(chosen.get("milestone")), book)
        refused, unread = _admit(paths, record, rubric, options)
        teams = entrants(record.receipts())
        print(f"Grading {units.count(len(teams), 'team')} out of {rubric.points:g} points.")
        if options.scheduler is None and (obstacle := sandbox.obstacle()):
            print(f"Warning: {obstacle} {sandbox.UNCONFINED}", file=sys.stderr, flush=True)
        private = {out, *(path.absolute().parent for path in (options.course, *paths))}
        examiner = Examiner(rubric, record, sorted(private))
        examiner.run(teams, options.scheduler, options.regrade)

        models = {number: found[0] for number, found in answers_in(book, rubric.lessons).items()}
        marks = MarksSheet(out / "marks.csv")
        reports = Reports(out, rubric, models, marks, roster, question_pages)
        changes = _score(teams, examiner, record, reports, options)
        changes.write(out / "changes.txt")
        attention = reports.finish(refused | unread)
    if changes.lines:
        heading = f"{units.count(len(changes.lines), 'change')}, in changes.txt:"
        print("\n    ".join([heading, *changes.lines[:CHANGES_SHOWN]]))
    print(*attention, f"The class is at {(out / 'index.html').as_uri()}", sep="\n")
    return not reports.ungraded and not unread


def _book(course: Path) -> list[Notebook]:
    return [read_notebook(path) for path in sorted(course.parent.glob("book/[!.]*.ipynb"))]


@contextmanager
def _sole_run(out: Path) -> Iterator[None]:
    if not (out / ledger.FOLDER).is_dir() and any((out / name).exists() for name in WRITTEN):
        raise UsageError(f"{out} holds files that grading would replace. Give --out a new folder.")
    (out / ledger.FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / ledger.FOLDER / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise UnavailableError(f"Another grader is writing to {out}. Wait for it.") from None
    with lock:
        yield


def _admit(
    paths: Sequence[Path], record: Ledger, rubric: Rubric, options: Options
) -> tuple[dict[str, str], dict[str, str]]:
    """Returns, by path, why some were refused and why this machine could not read others."""
    earlier = {} if options.only else record.recall("refused") or {}
    refused = {path: why for path, why in earlier.items() if Path(path).exists()}
    unread, given = {}, set()
    for path in map(Path.absolute, paths):
        refused.pop(str(path), None)
        try:
            receipt, work = extract(intake.read_submission(path), rubric.lessons)
        except BadFileError as error:
            refused[str(path)] = str(error)
        except UnavailableError as error:
            unread[str(path)] = f"{error} Try again."
        except Exception as error:  # one submission never stops the class
            unread[str(path)] = f"{path} defeated gpulab: {error!r}. Please report this."
        else:
            given.add(receipt.number)
            record.admit(receipt, work)
    for receipt in record.receipts() if options.only else ():
        if receipt.number not in given:
            record.forget(receipt)
    record.keep("refused", refused)
    return refused, unread


def _score(
    teams: Sequence[Entrant], examiner: Examiner, record: Ledger, reports: Reports, options: Options
) -> Changes:
    rubric = reports.rubric
    course, changes = rubric.course, Changes(record, rubric)
    medians = speed.Medians(course, record, options.new_median)
    for milestone in (m for m in course.milestones if m.speed and course.speed.method == "median"):
        classwide = (examiner.verdicts(record.work(team.receipt)) for team in teams)
        changes.lines += medians.fix(
            milestone, (speed.pace(course, milestone, v) for v in classwide)
        )
    for team in teams:
        work = record.work(team.receipt)
        verdicts = examiner.verdicts(work)
        scoring.inherit_marks(team, work, reports.marks)
        score = scoring.score(team, work, verdicts, rubric, reports.marks, medians)
        changes.note(score, {lab: v.seed for lab, v in verdicts.items() if v.seed})
        best = speed.pace(course, course.milestones[-1], verdicts).best
        alias = leaderboard.alias(team, reports.roster or (), record.seed)
        reports.add(score, work, verdicts, best, alias if options.aliases else None)
    return changes
