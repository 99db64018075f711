"""A standing in words, for the scorecard and for `gpulab submit` alike."""

from collections.abc import Sequence
from datetime import datetime

from gpulab import units
from gpulab.builder.scorecard.labs import RECORDING, Time
from gpulab.builder.scorecard.standing import LabStanding, Question, Standing
from gpulab.catalog.labs import LABS
from gpulab.coursework.course import Milestone
from gpulab.coursework.course_file import GPU_CONVOLUTIONS

NOT_MEASURED, READY = "Not measured", "Ready to submit."


def points(amount: float) -> str:
    return f"{amount:g} point{'s' * (amount != 1)}"


def moment(when: datetime) -> str:
    return f"{when.day} {when:%B %Y, %H:%M %Z}"


def time(measured: Time | None) -> tuple[str, str]:
    """The figures, and where they are from."""
    if measured is None:
        return NOT_MEASURED, ""
    against = f", {_times(measured.speed_up)} cuDNN's speed" if measured.speed_up else ""
    work = f"{units.count(measured.images, 'image')} " * bool(measured.images)
    source = f"{work}on {measured.machine}" + f": {RECORDING}" * (not measured.is_own)
    return units.duration(measured.seconds) + against, source


def answered(questions: Sequence[Question]) -> tuple[str, str]:
    done = sum(question.versions > 0 for question in questions)
    return (
        (f"{done} of {len(questions)}", "awaiting marking" * bool(done)) if questions else ("", "")
    )


def questions_to_do(questions: Sequence[Question]) -> list[str]:
    steps = {
        "Restore question {}, which no chapter has.": [q for q in questions if q.page is None],
        "Answer {}.": [q for q in questions if q.page and not q.versions],
        "Keep one version of your answer to {}.": [q for q in questions if q.versions > 1],
    }
    return [step.format(_numbers(hit)) for step, hit in steps.items() if hit]


def next_step(lab: LabStanding) -> str:
    """Code first, then answers. A GPU comes last, since the reader may have to wait for one."""
    verdict = lab.verdict
    can_wait = verdict.state in ("emulated", "recorded", "passed")
    steps = [*(questions_to_do(lab.questions) if can_wait else ()), verdict.advice]
    return steps[0] or READY


def speed_rule(standing: Standing) -> str:
    speed = standing.course.speed
    if speed.method == "median":
        return (
            f"The class's median time earns {speed.at_median:.0%} of the points, and each standard "
            f"deviation under it another {100 * speed.per_deviation:g}%."
        )
    baseline = "cuDNN" if speed.baseline == "cudnn" else f"the reference for lab {speed.baseline}"
    steps = [f"{step.share:.0%} at {step.speed_up:g}×" for step in speed.thresholds]
    return f"Against the speed of {baseline} on the same GPU, it earns {units.listing(steps)}."


def speed_so_far(standing: Standing, milestone: Milestone) -> str:
    speed, due = standing.course.speed, standing.course.through(milestone.name).labs
    times = ((lab, standing.labs[lab].time) for lab in due if lab in GPU_CONVOLUTIONS)
    own = [(lab, measured) for lab, measured in times if measured and measured.is_own]
    if not own:
        return f"{NOT_MEASURED}: you have not timed a correct kernel on a GPU."
    # Times from different GPUs cannot be ranked, so the latest lab's GPU is the one that counts.
    last = own[-1][1]
    rivals = [(lab, t) for lab, t in own if (t.machine, t.images) == (last.machine, last.images)]
    lab, best = min(rivals, key=lambda rival: rival[1].seconds)
    words = f"Your fastest on {best.machine} is {LABS[lab].title}: {time(best)[0]}."
    if speed.method == "thresholds" and speed.baseline == "cudnn" and best.speed_up:
        words += f" That would earn {speed.threshold_share(best.speed_up):.0%}."
    return f"{words} The marker times it again."


def _times(ratio: float) -> str:
    return f"{units.significant(ratio)}×"


def _numbers(questions: Sequence[Question]) -> str:
    """In full, or as 2.1 to 2.9 if they are a long run."""
    numbers = [question.number for question in questions]
    chapter, _, first = numbers[0].partition(".")
    run = [f"{chapter}.{int(first) + n}" for n in range(len(numbers))] if first.isdecimal() else []
    return f"{run[0]} to {run[-1]}" if numbers == run and run[2:] else units.listing(numbers)
