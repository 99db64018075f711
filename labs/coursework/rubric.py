"""What each lab and each question is worth: the course file's points, spread over the book."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpulab import units
from gpulab.cells.notebook_files import Notebook
from gpulab.cells.syntax import lab_of
from gpulab.coursework.answers import answer_number, edges, questions_in
from gpulab.coursework.course import Course
from gpulab.errors import BadFileError


@dataclass(frozen=True)
class LabItem:
    name: str
    milestone: str
    chapter: str  # its notebook's name, with no suffix
    points: float  # for correctness
    questions: tuple[str, ...]  # those of its chapter that are marked


@dataclass(frozen=True)
class QuestionItem:
    number: str
    milestone: str
    chapter: str
    points: float
    text: str


@dataclass(frozen=True)
class Rubric:
    course: Course
    labs: tuple[LabItem, ...]
    questions: tuple[QuestionItem, ...]
    lessons: frozenset[str]  # for `answers_in`

    @property
    def chapters(self) -> set[str]:
        return {lab.chapter for lab in self.labs} | {q.chapter for q in self.questions}

    @property
    def points(self) -> float:
        speed = sum(milestone.speed for milestone in self.course.milestones)
        return speed + sum(i.points for i in self.labs) + sum(i.points for i in self.questions)


def rubric_of(course: Course, book: Iterable[Notebook]) -> Rubric:
    """A chapter's questions share equally what its labs do not give for correctness."""
    homes: dict[str, str] = {}
    asked: dict[str, tuple[str, str]] = {}  # by number: the chapter, and the text
    lessons: set[str] = set()
    for notebook in book:
        for number, text in questions_in(notebook).items():
            asked.setdefault(number, (notebook.stem, text))
        for cell in notebook.cells:
            if cell.is_code and (lab := lab_of(cell.text)):
                homes.setdefault(lab, notebook.stem)
            elif not cell.is_code and not answer_number(cell):
                lessons |= edges(cell)
    fixed = {q: (m.name, points) for m in course.milestones for q, points in m.questions.items()}
    _require_in_book("lab", course.labs, homes)
    _require_in_book("question", fixed, asked)

    labs, worth = [], dict(fixed)
    for milestone in course.milestones:
        for lab, points in milestone.labs.items():
            own = [number for number, (chapter, _) in asked.items() if chapter == homes[lab]]
            sharing = [number for number in own if number not in fixed]
            correctness = points * course.correctness_share if sharing else points
            for number in sharing:
                due, so_far = worth.get(number, (milestone.name, 0.0))
                worth[number] = due, so_far + (points - correctness) / len(sharing)
            marked = tuple(number for number in own if worth[number][1])
            labs.append(LabItem(lab, milestone.name, homes[lab], correctness, marked))
    questions = [
        QuestionItem(number, worth[number][0], chapter, worth[number][1], text)
        for number, (chapter, text) in asked.items()
        if number in worth and worth[number][1]
    ]
    return Rubric(course, tuple(labs), tuple(questions), frozenset(lessons))


def _require_in_book(noun: str, wanted: Iterable[str], present: Iterable[str]) -> None:
    if missing := sorted(set(wanted) - set(present)):
        raise BadFileError(
            f"course.toml gives points to {noun} {units.listing(missing)}, which no notebook in "
            "book/ has. Restore the chapter, or correct course.toml."
        )
