"""The grader's pages. Everything is escaped, and no page may run a script or fetch anything."""

import contextlib
import re
import tempfile
from functools import cache
from pathlib import Path
from typing import IO, Any

import jinja2
from markupsafe import Markup, escape

from gpulab import units
from gpulab.coursework.rubric import QuestionItem
from gpulab.files import write_atomically


def write_page(path: Path, template: str, **values: Any) -> None:
    write_atomically(path, _render(template, **values).encode(errors="replace"))


class QuestionPages(contextlib.ExitStack):
    """The answers wait on disk, so that the class's are never in memory together."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gpulab-")))

    def add(self, question: QuestionItem, **values: Any) -> None:
        with self._answers(question, "ab") as file:
            file.write(_render("answer", **values).encode(errors="replace"))

    def write(self, path: Path, question: QuestionItem, **values: Any) -> None:
        with self._answers(question, "a+b") as file:
            file.seek(0)
            write_page(path, "question", question=question, answers=file.read().decode(), **values)

    def _answers(self, question: QuestionItem, mode: str) -> IO[bytes]:
        return (self._folder / question.number).open(mode)


def _with_code(text: str) -> Markup:
    """No more of Markdown than this, since `a*b*c` must reach the marker as it was typed."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)))


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "points": lambda value: "–" if value is None else f"{round(value, 2):g}",
        "duration": units.duration,
        "significant": units.significant,
        "counted": units.count,
        "with_code": _with_code,
    }
    return templates
