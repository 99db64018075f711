"""Reading `course.toml`."""

from collections import Counter
from pathlib import Path
from typing import Any

from gpulab import project
from gpulab.catalog.convolution import Convolution
from gpulab.catalog.labs import LABS
from gpulab.coursework.course import Course, HiddenShape, Milestone, Speed, Threshold
from gpulab.coursework.fields import Fields
from gpulab.errors import BadFileError
from gpulab.files import read_toml
from gpulab.network.architecture import DEFAULT_NETWORK, NETWORKS

VERSION = 1
SETTINGS = (
    *("version", "title", "network", "weights", "correctness_share", "marked_out_of"),
    *("milestone", "speed", "hidden"),
)
SIZES = ("B", "C", "M", "H", "W", "K")
LARGEST_HIDDEN = 10**8  # operations, which take the emulator a few seconds
GPU_CONVOLUTIONS = [  # those that can earn marks for speed
    name
    for name, lab in LABS.items()
    if lab.is_convolution and lab.runs_on == "gpu" and not lab.may_round
]


def read_course(path: Path | None = None) -> Course:
    """By default the course folder's own file."""
    path = path or project.root() / project.COURSE_FILE
    if not path.exists():
        raise BadFileError(
            f"There is no {path}. Run this in the course folder. In an empty folder, "
            "`gpulab build` writes a copy of the course."
        )
    table = read_toml(path)
    if str(version := table.get("version", VERSION)) not in (str(VERSION), f"{VERSION}.0"):
        raise BadFileError(
            f"{path} has format version {version!r}, and this gpulab reads {VERSION}. "
            "Upgrade gpulab."
        )
    top = Fields(table, str(path), SETTINGS)
    course = Course(
        title=top.text("title", "gpulab"),
        network=top.choice("network", NETWORKS, DEFAULT_NETWORK),
        weights=top.text("weights", "") or None,
        correctness_share=top.number("correctness_share", 0.6, most=1),
        marked_out_of=top.number("marked_out_of", 10),
        milestones=tuple(_milestone(m, n, path) for n, m in enumerate(top.items("milestone"), 1)),
        speed=_speed(table.get("speed", {}), path),
        hidden=tuple(_hidden(h, n, path) for n, h in enumerate(top.items("hidden"), 1)),
    )
    _require_sense(course, top)
    return course


def _milestone(table: Any, number: int, path: Path) -> Milestone:
    known = ("name", "title", "due", "labs", "questions", "speed")
    fields = Fields(table, f"{path}, milestone {number}", known)
    labs = Fields(table.get("labs", {}), f"{fields.where}, labs")
    for lab in labs.table:
        labs.require_among(lab, LABS, "lab")
    questions = Fields(_undotted(table.get("questions", {})), f"{fields.where}, questions")
    return Milestone(
        name=fields.text("name", str(number)),
        title=fields.text("title", ""),
        due=fields.moment("due"),
        labs={lab: labs.number(lab) for lab in labs.table},
        questions={name.upper(): questions.number(name) for name in questions.table},
        speed=fields.number("speed", 0),
    )


def _undotted(questions: Any) -> Any:
    """TOML reads an unquoted `2.1 = 3` as a table inside a table."""
    if not isinstance(questions, dict):
        return questions
    flat: dict[str, Any] = {}
    for name, value in questions.items():
        inner = value.items() if isinstance(value, dict) else [("", value)]
        flat |= {f"{name}.{part}".rstrip("."): points for part, points in inner}
    return flat


def _speed(table: Any, path: Path) -> Speed:
    known = ("method", "baseline", "thresholds", "at_median", "per_deviation")
    fields = Fields(table, f"{path}, [speed]", known)
    rows = [
        Fields(row, f"{fields.where}, threshold {number}", Threshold._fields)
        for number, row in enumerate(fields.items("thresholds"), 1)
    ]
    return Speed(
        method=fields.choice("method", ("thresholds", "median"), "thresholds"),
        baseline=fields.choice("baseline", ("cudnn", *GPU_CONVOLUTIONS), "cudnn"),
        thresholds=tuple(
            sorted(Threshold(row.number("speed_up"), row.number("share", most=1)) for row in rows)
        ),
        at_median=fields.number("at_median", 0.75, most=1),
        per_deviation=fields.number("per_deviation", 0.125, most=1),
    )


def _hidden(table: Any, number: int, path: Path) -> HiddenShape:
    fields = Fields(table, f"{path}, hidden shape {number}", (*SIZES, "labs"))
    problem = Convolution(*map(fields.count, SIZES))
    if min(problem.H, problem.W) < problem.K:
        raise fields.error(f"a filter of K = {problem.K} does not fit in H × W.")
    if problem.flops > LARGEST_HIDDEN:
        raise fields.error(
            f"it takes {problem.flops:,} operations, and the limit is {LARGEST_HIDDEN:,}. "
            "Use fewer images: the full batch is tried anyway."
        )
    any_shape = [name for name, lab in LABS.items() if lab.takes_any_shape]
    for lab in fields.items("labs"):
        fields.require_among(lab, any_shape, "lab of any shape called")
    return HiddenShape(problem, tuple(fields.items("labs")))


def _require_sense(course: Course, top: Fields) -> None:
    if not course.milestones:
        raise top.error("there is no [[milestone]].")
    if not course.marked_out_of:
        raise top.error("marked_out_of must be more than 0.")
    for noun, names in (
        ("milestone", [m.name.casefold() for m in course.milestones]),
        ("lab", course.labs),
        ("question", [q for m in course.milestones for q in m.questions]),
    ):
        for name in (name for name, times in Counter(names).items() if times > 1):
            raise top.error(
                f"{noun} {name} is there twice. Keep the first: milestones are cumulative."
            )
    for milestone in (m for m in course.milestones if m.speed):
        if not set(course.through(milestone.name).labs) & set(GPU_CONVOLUTIONS):
            raise top.error(f"milestone {milestone.name} has speed points but no GPU lab to time.")
        if course.speed.method == "thresholds" and not course.speed.thresholds:
            raise top.error(f"milestone {milestone.name} has speed points; [speed] no thresholds.")
