"""What is unfinished or outdated in the work that is about to be handed in."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from gpulab import units
from gpulab.builder.scorecard import wording
from gpulab.builder.scorecard.standing import Standing, standing_in


def review(root: Path, milestone: str, now: datetime) -> list[str]:
    """Of that milestone and those before it; of everything, if there is no such milestone."""
    standing = standing_in(root)
    course = standing.course.through(milestone if standing.has_points and milestone else None)
    labs = [standing.labs[name] for name in course.labs]
    own = (number for m in course.milestones for number in m.questions)
    questions = [q for lab in labs for q in lab.questions]
    questions += [standing.questions[number] for number in own if number in standing.questions]
    questions = list(dict.fromkeys(questions))

    warnings = [*standing.complaints, *standing.team_gaps, *_labs(standing, course.labs)]
    for page in dict.fromkeys(question.page for question in questions):
        steps = wording.questions_to_do([q for q in questions if q.page == page])
        warnings += [f"{page.name}: {step}" if page else step for step in steps]

    due = {standing.front, *(lab.page for lab in labs), *(question.page for question in questions)}
    by_heading: dict[str, list[str]] = {}
    for page, banner in standing.banners.items():
        if page in due:
            why = f" {banner.lines[0]}" * banner.failed
            by_heading.setdefault(f"{banner.heading}.{why}", []).append(page.name)
    warnings += [f"{units.listing(names)}: {words}" for words, names in by_heading.items()]

    last = course.milestones[-1]
    if last.due and now > last.due:
        warnings.append(f"Milestone {last.name} was due on {wording.moment(last.due)}.")
    return warnings


def _labs(standing: Standing, names: list[str]) -> Iterator[str]:
    """Labs that stand alike share a line."""
    alike: dict[str, list[str]] = {}
    for name in names:
        verdict = standing.labs[name].verdict
        if verdict.state != "passed":
            parts = [f"{verdict.words}.", verdict.detail, verdict.advice]
            alike.setdefault(" ".join(filter(None, parts)), []).append(name)
    for words, labs in alike.items():
        yield f"Lab{'s' * (len(labs) > 1)} {units.listing(labs)}: {words}"
