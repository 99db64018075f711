"""The scorecard: a table for each milestone, whose rows become cards on a narrow screen."""

import os
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from gpulab.builder.contents import Page
from gpulab.builder.scorecard import wording
from gpulab.builder.scorecard.standing import Standing
from gpulab.catalog.labs import LABS
from gpulab.coursework.course import Milestone
from gpulab.display.blocks import Block, Shown, Text

STYLE = " ".join(Path(__file__).with_name("style.css").read_text().split())
COLUMNS = ("Correctness", "Speed", "Questions", "Next")
TONES = {"passed": "done", "not done": "idle"} | dict.fromkeys(
    ("failed", "ambiguous", "missing"), "wrong"
)
FOOTNOTE = (
    "Checks and times are from the last build, and answers from the notebooks as saved. This is "
    "not a mark: the marker runs your code again, and a person marks every answer."
)


@dataclass(frozen=True)
class Row:
    title: str
    link: str
    worth: str
    tone: str
    cells: tuple[tuple[str, str], ...]  # for each column: its words, and its small print


@dataclass
class Rows(Block):
    rows: list[Row]

    def html(self) -> str:
        head = "".join(f'<th scope="col">{name}</th>' for name in ("Lab", *COLUMNS))
        body = "".join(map(_row_html, self.rows))
        return f'<table class="score"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'

    def text(self) -> str:
        lines = []
        for row in self.rows:
            lines.append(f"{row.title} ({row.worth})" if row.worth else row.title)
            for name, (words, small) in zip(COLUMNS, row.cells, strict=True):
                lines += [f"  {name}: {words}" + f" ({small})" * bool(small)] * bool(words)
        return "\n".join(lines)


def _row_html(row: Row) -> str:
    def stacked(words: str, small: str) -> str:
        return f"<div>{words}{Text(small, 'small').html() if small else ''}</div>"

    title = f'<a href="{row.link}">{escape(row.title)}</a>' if row.link else escape(row.title)
    cells = "".join(
        f'<td data-label="{name}">{stacked(Text(words).html(), small) if words else ""}</td>'
        for name, (words, small) in zip(COLUMNS, row.cells, strict=True)
    )
    return f'<tr class="{row.tone}"><th scope="row">{stacked(title, row.worth)}</th>{cells}</tr>'


class Style(Block):
    def html(self) -> str:
        return f"<style>{STYLE}</style>"

    def text(self) -> str:
        return ""


class Scorecard(Shown):
    def __init__(self, standing: Standing, folder: Path, suffix: str) -> None:
        """Links lead from `folder`, under the book's root, to the chapters' files with `suffix`."""
        self._standing, self._folder, self._suffix = standing, folder, suffix

    def _blocks(self) -> list[Block]:
        standing = self._standing
        blocks: list[Block] = [Style(), *(Text(words, "bad") for words in standing.complaints)]
        blocks += [Text(words, "note") for words in standing.team_gaps]
        for milestone in standing.course.milestones:
            blocks += [Text(_heading(milestone), "heading")] * standing.has_points
            rows = [self._lab(lab, worth) for lab, worth in milestone.labs.items()]
            rows += [self._question(q, worth) for q, worth in milestone.questions.items() if worth]
            blocks += [Rows(rows)] * bool(rows)
            if milestone.speed:
                lead = f"Speed is worth {wording.points(milestone.speed)}, for your fastest "
                blocks.append(
                    Text(f"{lead}correct GPU convolution. {wording.speed_rule(standing)}")
                )
                blocks.append(Text(wording.speed_so_far(standing, milestone)))
        return [*blocks, Text(FOOTNOTE, "small")]

    def _lab(self, name: str, points: float) -> Row:
        lab = self._standing.labs[name]
        verdict = lab.verdict
        worth = f"{name}, {wording.points(points)}" if self._standing.has_points else name
        cells = (
            (verdict.words, verdict.detail),
            wording.time(lab.time),
            wording.answered(lab.questions),
            (wording.next_step(lab), ""),
        )
        tone = TONES.get(verdict.state, "partly")
        return Row(LABS[name].title, self._link(lab.page), worth, tone, cells)

    def _question(self, number: str, points: float) -> Row:
        question = self._standing.questions[number]
        steps = wording.questions_to_do([question])
        step = steps[0] if steps else wording.READY
        cells = (("", ""), ("", ""), wording.answered([question]), (step, ""))
        link = self._link(question.page)
        return Row(f"Question {number}", link, wording.points(points), "idle", cells)

    def _link(self, page: Page | None) -> str:
        if page is None:
            return ""
        return quote(os.path.relpath(page.path.with_suffix(self._suffix), self._folder))


def _heading(milestone: Milestone) -> str:
    total = sum(milestone.labs.values()) + sum(milestone.questions.values()) + milestone.speed
    title = f"Milestone {milestone.name}" + f": {milestone.title}" * bool(milestone.title)
    due = f", due {wording.moment(milestone.due)}" if milestone.due else ""
    return f"{title} ({wording.points(total)}{due})"
