"""A handout's `course.toml`. It is written afresh, since even a comment may hold a hidden shape."""

from dataclasses import asdict

import tomli_w

from gpulab.coursework.course import Course
from gpulab.coursework.course_file import VERSION

HEADING = "# The course so far. Marks come from your instructor's copy, so leave this as it is.\n"


def course_text(course: Course) -> str:
    """All but the hidden shapes."""
    thresholds = [threshold._asdict() for threshold in course.speed.thresholds]
    table = {
        "version": VERSION,
        "title": course.title,
        "network": course.network,
        **({"weights": course.weights} if course.weights else {}),
        "correctness_share": course.correctness_share,
        "marked_out_of": course.marked_out_of,
        "milestone": [
            {name: value for name, value in asdict(milestone).items() if value}
            for milestone in course.milestones
        ],
        "speed": asdict(course.speed) | {"thresholds": thresholds},
    }
    return HEADING + tomli_w.dumps(table)
