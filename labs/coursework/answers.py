"""The questions of a notebook, and a team's answers to them."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from gpulab.cells.notebook_files import Cell, Notebook

QUESTION = re.compile(r"\*\*Question (\w+\.\d+)\.?\*\*")
ANSWER = re.compile(r"\s*(?:\*\*|#+ *)Answer +(\w+\.\d+)[.:]?(?:\*\*)?[.:]?", re.IGNORECASE)
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
PICTURE = re.compile(r"!\[[^\]]*\]\(attachment:([^)]+)\)")
# What a handout leaves in an answer cell.
UNANSWERED = "*Write your answer here.*"
EDGE = 40  # characters


@dataclass(frozen=True)
class Answer:
    text: str
    pictures: tuple[str, ...] = ()  # those pasted into it, as data: addresses

    @property
    def digest(self) -> str:
        """The same while only its spacing changes."""
        words = " ".join([*self.text.split(), *self.pictures])
        return hashlib.sha256(words.encode()).hexdigest()


def questions_in(notebook: Notebook) -> dict[str, str]:
    """Each question's text, by its number."""
    found = (QUESTION.search(cell.text) for cell in notebook.cells if not cell.is_code)
    return {match[1]: match.string[match.end() :].strip() for match in found if match}


def answer_number(cell: Cell) -> str | None:
    opening = ANSWER.match(cell.text)
    return opening[1].upper() if opening else None


def edges(cell: Cell) -> set[str]:
    """A cell's first and last words, by which it is known again after a correction or a split."""
    words = " ".join(cell.text.split())
    return {words[:EDGE], words[-EDGE:]}


def answers_in(notebooks: Iterable[Notebook], lessons: Collection[str]) -> dict[str, list[Answer]]:
    """The different answers that each question has: one, unless a copy of the cell was edited.

    `lessons` holds the `edges` of the book's own prose. Other prose just after an answer goes on
    with that answer.
    """
    found: dict[str, dict[str, Answer]] = {}
    for notebook in notebooks:
        for number, cells in answer_cells(notebook, lessons):
            if (answer := _joined(cells)).text:
                found.setdefault(number, {}).setdefault(answer.digest, answer)
    return {number: list(versions.values()) for number, versions in found.items()}


def answer_cells(notebook: Notebook, lessons: Collection[str]) -> Iterator[tuple[str, list[Cell]]]:
    for index, cell in enumerate(notebook.cells):
        if number := answer_number(cell):
            end = index + 1
            while end < len(notebook.cells) and _goes_on(notebook.cells[end], lessons):
                end += 1
            yield number, list(notebook.cells[index:end])


def _goes_on(cell: Cell, lessons: Collection[str]) -> bool:
    if cell.is_code or answer_number(cell) or QUESTION.search(cell.text):
        return False
    return not re.match(r"\s*##? ", cell.text) and not any(e in lessons for e in edges(cell))


def _joined(cells: list[Cell]) -> Answer:
    text = ANSWER.sub("", "\n\n".join(cell.text for cell in cells), count=1)
    text = re.sub(r"\n\s*\n", "\n\n", COMMENT.sub("", text).replace(UNANSWERED, "")).strip()
    pasted = {name: address for cell in cells for name, address in cell.pictures}
    return Answer(text, tuple(pasted[name] for name in PICTURE.findall(text) if name in pasted))
