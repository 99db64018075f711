"""Where a team stands in the course: its labs, its answers, and what is in their way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpulab import project, units
from gpulab.builder.answer_boxes import lesson_edges
from gpulab.builder.contents import DEFAULT_CELL_SECONDS, Book, Page
from gpulab.builder.freshness import Banner, Prepared, prepare
from gpulab.builder.scorecard.labs import LastBuild, Time, Verdict
from gpulab.catalog.labs import LABS
from gpulab.cells.notebook_files import Notebook, read_notebook
from gpulab.cells.syntax import lab_of
from gpulab.coursework.answers import answers_in, questions_in
from gpulab.coursework.course import Course, Milestone, Speed
from gpulab.coursework.course_file import read_course
from gpulab.coursework.rubric import rubric_of
from gpulab.coursework.team import team_in
from gpulab.errors import BadFileError
from gpulab.network.architecture import DEFAULT_NETWORK, NETWORKS


@dataclass(frozen=True)
class Question:
    number: str
    page: Page | None  # None if no notebook asks it
    versions: int  # of its answer: none, one, or several that disagree


@dataclass(frozen=True)
class LabStanding:
    name: str
    page: Page | None
    verdict: Verdict
    time: Time | None
    questions: tuple[Question, ...]  # those of its chapter that are marked


@dataclass(frozen=True)
class Standing:
    course: Course
    has_points: bool  # False if the course file cannot be read, and the book's labs stand in
    labs: dict[str, LabStanding]
    questions: dict[str, Question]  # those with points of their own
    front: Page | None
    banners: dict[Page, Banner]
    team_gaps: list[str]  # in sentences, as are the complaints
    complaints: list[str]


def standing_in(root: Path) -> Standing:
    try:
        book, complaints = Book.read(root), []
    except (BadFileError, OSError) as error:
        pages = tuple(Page(root, path.relative_to(root)) for path in _notebook_paths(root))
        book, complaints = Book(root, pages, DEFAULT_CELL_SECONDS), [str(error)]
    standing = standing_of(book, prepare(book))
    return replace(standing, complaints=complaints + standing.complaints)


def standing_of(book: Book, pages: Mapping[Page, Prepared]) -> Standing:
    notebooks, complaints = _read_notebooks(book)
    try:
        course, has_points = read_course(book.root / project.COURSE_FILE), True
    except BadFileError as error:
        course, has_points = _course_of(notebooks), False
        complaints.append(f"Milestones and points are unknown. {error}")
    rubric = rubric_of(_found_in(notebooks, course), notebooks)
    answers = answers_in(notebooks, lesson_edges(book.root))
    by_name = {page.name: page for page in book.chapters}
    asked = {
        q.number: Question(q.number, by_name.get(q.chapter), len(answers.get(q.number, ())))
        for q in rubric.questions
    }

    command = "make book" if (book.root / "Makefile").exists() else "gpulab build"
    build = LastBuild(notebooks, pages, NETWORKS[course.network], command)
    items, labs = {item.name: item for item in rubric.labs}, {}
    for lab in course.labs:
        page = by_name.get(items[lab].chapter) if lab in items else None
        numbers = items[lab].questions if lab in items else ()
        questions = tuple(asked[number] for number in numbers if number in asked)
        labs[lab] = LabStanding(lab, page, *build.judge(lab, page), questions)
    own = [number for m in course.milestones for number, points in m.questions.items() if points]
    return Standing(
        course,
        has_points,
        labs,
        {number: asked.get(number, Question(number, None, 0)) for number in own},
        next((page for page in book.chapters if page.name == "index"), None),
        {page: prepared.banner for page, prepared in pages.items() if prepared.banner},
        _team_gaps(notebooks),
        [complaint.replace(f"{book.root}/", "") for complaint in complaints],
    )


def _notebook_paths(root: Path) -> list[Path]:
    return sorted(root.glob("book/[!.]*.ipynb"))


def _read_notebooks(book: Book) -> tuple[list[Notebook], list[str]]:
    """The chapters first, then any copies beside them, which the marker will read too."""
    notebooks, complaints = [], []
    for path in dict.fromkeys([*(p.source for p in book.chapters), *_notebook_paths(book.root)]):
        try:
            notebooks.append(read_notebook(path))
        except BadFileError as error:
            complaints.append(f"{error} Nothing in it can be marked until you restore it.")
    return notebooks, complaints


def _labs_in(notebooks: Sequence[Notebook]) -> list[str]:
    named = (lab_of(cell.text) for notebook in notebooks for cell in notebook.cells if cell.is_code)
    return [lab for lab in dict.fromkeys(named) if lab and lab in LABS]


def _course_of(notebooks: Sequence[Notebook]) -> Course:
    everything = Milestone("", "", None, dict.fromkeys(_labs_in(notebooks), 1.0), {}, 0)
    speed = Speed("thresholds", "cudnn", (), 0, 0)
    return Course("", DEFAULT_NETWORK, None, 0, 1, (everything,), speed, ())


def _found_in(notebooks: Sequence[Notebook], course: Course) -> Course:
    """Without what a lost chapter took with it, since a rubric insists on having everything."""
    labs = _labs_in(notebooks)
    asked = {number for notebook in notebooks for number in questions_in(notebook)}
    milestones = (
        replace(
            milestone,
            labs={lab: points for lab, points in milestone.labs.items() if lab in labs},
            questions={q: points for q, points in milestone.questions.items() if q in asked},
        )
        for milestone in course.milestones
    )
    return replace(course, milestones=tuple(milestones))


def _team_gaps(notebooks: Sequence[Notebook]) -> list[str]:
    try:
        lacks = team_in(notebooks).lacks()
    except BadFileError as error:
        return [str(error)]
    return [f"The team cell on the front page lacks {units.listing(lacks)}."] * bool(lacks)
