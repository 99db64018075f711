"""The questions of a notebook, and a team's answers to them."""

import hashlib
import re
from collections.abc import Collection, Iterable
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

    `lessons` holds the `edges` of the book's own prose. Other prose after a question or an answer
    belongs to that answer.
    """
    found: dict[str, dict[str, Answer]] = {}
    for notebook in notebooks:
        for number, places in answer_places(notebook, lessons):
            if (answer := joined([notebook.cells[i] for i in places])).text:
                found.setdefault(number, {}).setdefault(answer.digest, answer)
    return {number: list(versions.values()) for number, versions in found.items()}


def answer_places(notebook: Notebook, lessons: Collection[str]) -> list[tuple[str, list[int]]]:
    """The cells of each answer. One whose opening was typed over is known by its question."""
    answers: list[tuple[str, list[int]]] = []
    is_open = False
    for index, cell in enumerate(notebook.cells):
        if number := answer_number(cell):
            answers.append((number, [index]))
            is_open = True
        elif cell.is_code:
            continue
        elif question := QUESTION.search(cell.text):
            answers.append((question[1], []))
            is_open = True
        elif re.match(r"\s*##? ", cell.text) or any(edge in lessons for edge in edges(cell)):
            is_open = False
        elif is_open:
            answers[-1][1].append(index)
    return [(number, places) for number, places in answers if places]


def joined(cells: list[Cell]) -> Answer:
    text = ANSWER.sub("", "\n\n".join(cell.text for cell in cells), count=1)
    text = re.sub(r"\n\s*\n", "\n\n", COMMENT.sub("", text).replace(UNANSWERED, "")).strip()
    pasted = {name: address for cell in cells for name, address in cell.pictures}
    return Answer(text, tuple(pasted[name] for name in PICTURE.findall(text) if name in pasted))
