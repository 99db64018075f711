import pytest

from gpulab.cells.notebook_files import Cell, Notebook
from gpulab.coursework.answers import UNANSWERED, Answer, answers_in, edges, questions_in
from gpulab.coursework.team import BLANK, Member, Team, plain_id, team_in
from gpulab.errors import BadFileError

LESSON = "Sectors can be counted by hand too, as the next paragraph goes on to show."
ROWS = "| Member | Student ID | Who did what |\n|---|:-:|---|\n| Zoë | 007 | x \\| y |\n| | | |"


def notebook(*texts):
    return Notebook("a.ipynb", tuple(Cell(text.startswith("code:"), text) for text in texts))


def answers(*texts):
    found = answers_in([notebook(*texts)], edges(Cell(False, LESSON)))
    return {number: [answer.text for answer in versions] for number, versions in found.items()}


@pytest.mark.parametrize(
    "cells",
    [
        ["**Answer 2.1.**\n\n<!-- BEGIN SOLUTION -->\nOne.\n\nTwo.\n<!-- END SOLUTION -->", LESSON],
        ["**Answer 2.1.**\n\n<!-- BEGIN SOLUTION -->\nOne.", "Two.\n<!-- END SOLUTION -->", LESSON],
        [f"**Answer 2.1.**\n\n{UNANSWERED}", "One.\n\nTwo.", "## Remember"],
        ["**Question 2.1.** Why?", "One.\n\nTwo.", LESSON, "A note."],
        ["**Question 2.1.** Why?", "**Answer 2.1.**", "code: 1 + 1", "One.", "code: 2", "Two."],
        ["**answer 2.1**: One.\n\nTwo.", LESSON.replace("show", "prove")],
        ["**Answer 2.1.** One.\n\nTwo."] * 2 + [f"**Answer 2.1.**\n{UNANSWERED}"],
    ],
)
def test_an_answer_reads_the_same_however_it_is_laid_out(cells):
    assert answers(*cells) == {"2.1": ["One.\n\nTwo."]}


def test_a_blank_is_no_answer_and_edited_copies_are_both_kept():
    assert answers(f"**Answer 2.1.**\n\n{UNANSWERED}", "**Question 2.2.** Why?") == {}
    assert answers("**Answer S.1.** Yes", "**Answer S.1.** No") == {"S.1": ["Yes", "No"]}


def test_only_words_and_pictures_change_an_answer():
    assert Answer("a  b\nc").digest == Answer("a b c").digest
    assert len({a.digest for a in (Answer("a"), Answer("b"), Answer("a", ("data:",)))}) == 3


def test_questions():
    assert questions_in(notebook("Intro.\n\n**Question 2.1.** Why?")) == {"2.1": "Why?"}


@pytest.mark.parametrize(
    "cells",
    [
        [f"**Team name:** Warp 9\n\n{ROWS}"],
        ["## The team\n\n**Team name**: Warp\xa09", ROWS, BLANK],
        ["**Team name:** Warp 9\nZoe\u0308 | 007 | x \\| y"] * 2,
    ],
)
def test_a_team_reads_the_same_however_it_is_laid_out(cells):
    assert team_in([notebook(*cells)]) == Team("Warp 9", (Member("Zoë", "007", "x | y"),))


def test_a_blank_team_and_two_teams():
    assert team_in([notebook(BLANK)]).lacks() == ["the team's name", "its members"]
    with pytest.raises(BadFileError, match="different teams"):
        team_in([notebook("**Team name:** A", "**Team name:** B")])


def test_ids_are_compared_as_a_spreadsheet_would_leave_them():
    assert [plain_id(text) for text in (" 007", "AB 12", "0a", "000")] == ["7", "ab12", "0a", "000"]
