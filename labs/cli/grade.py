"""`gpulab grade`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from gpulab import project


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "grade",
        help="mark a class's submissions",
        description="Run the submitted labs afresh, and write feedback, a gradebook and a marks "
        "sheet. Run it again to merge marks, add submissions, or finish what is missing.",
    )
    add = parser.add_argument
    add("submissions", nargs="+", type=Path, metavar="SUBMISSION", help="archives or folders")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--milestone", metavar="M", help="mark as far as this one (default: the last)")
    add("--course", type=Path, metavar="FILE", help="default: this course folder's course.toml")
    add("--roster", type=Path, metavar="FILE", help="a CSV of the class, to show who is missing")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: run here)")
    add("--aliases", action=argparse.BooleanOptionalAction, help="hide names on the leaderboard")
    for flag, words in {
        "--regrade": "run every lab again, with the recorded seeds",
        "--new-median": "take the class's median time again",
        "--only": "forget the submissions of earlier runs that are not given now",
    }.items():
        add(flag, action="store_true", help=words)
    parser.set_defaults(handler=_grade)


def _grade(options: argparse.Namespace) -> int:
    from gpulab.builder.starter import packaged_course
    from gpulab.grading.grade import Options, grade

    if options.course is None:
        options.course = project.root() / project.COURSE_FILE
        if not options.course.exists():
            print("There is no course.toml here, so gpulab's own sets the marks.")
            options.course = packaged_course() / project.COURSE_FILE
    chosen = {field.name: getattr(options, field.name) for field in fields(Options)}
    return 0 if grade(Options(**chosen)) else 1
