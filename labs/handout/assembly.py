"""Making a handout's files from a course folder. Nothing is written here."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import jinja2
from nbformat import NotebookNode

from gpulab.builder.contents import Book, Page
from gpulab.cells import starters
from gpulab.cells.notebook_files import Cell, Notebook, read_notebook
from gpulab.cells.regions import MARKER
from gpulab.cells.syntax import lab_of
from gpulab.coursework.answers import questions_in
from gpulab.coursework.course import Course
from gpulab.coursework.course_file import read_course
from gpulab.coursework.rubric import rubric_of
from gpulab.errors import BadFileError
from gpulab.files import read_text
from gpulab.handout import chapters, colab_cells, contents, package
from gpulab.handout.course_text import course_text
from gpulab.handout.manifest import Handout
from gpulab.network.weights import load_weights

TEMPLATES = Path(__file__).with_name("templates")
TITLE_SETTING = re.compile(r"^title:.*(?:\n[ \t]+\S.*)*\n?", re.MULTILINE)


def assemble(root: Path, course_file: Path, milestone: str | None) -> Handout:
    course, book = read_course(course_file).through(milestone), Book.read(root)
    absent = [page.path.as_posix() for page in _not_yet(course, book)]
    cells = {page: chapters.student_cells(page, absent) for page in book.chapters}
    stripped = [_as_notebook(page, cells[page]) for page in book.chapters]
    _require_markers(course, stripped)

    pages = {
        path: _page(page, cells.get(page), absent, course.title if page == book.pages[0] else "")
        for page in book.pages
        if (path := page.path.as_posix()) not in absent
    }
    files = dict(_pictures(book, pages)) | pages | package.docs(root)
    if course.weights:
        weights = course_file.parent / course.weights
        load_weights(weights)
        course = replace(course, weights="weights.npz")
        files["weights.npz"] = weights.read_bytes()
    settings = TITLE_SETTING.sub("", read_text(root / "_config.yml")).rstrip()
    title = json.dumps(course.title, ensure_ascii=False)
    texts = {
        "_config.yml": f"{settings}\n\ntitle: {title}\n",
        "course.toml": course_text(course),
        "README.md": _readme(course),
        ".gitignore": read_text(TEMPLATES / "gitignore.txt"),
    }
    files |= {name: text.encode() for name, text in texts.items()}
    files["_toc.yml"] = contents.without_pages((root / "_toc.yml").read_bytes(), absent)
    files[colab_cells.NOTEBOOK] = chapters.saved(colab_cells.commands())
    files |= package.package_files(stripped, [Path(path).name for path in absent])
    names = tuple(milestone.name for milestone in course.milestones)
    return Handout(names, files, tuple(_given_away(stripped)))


def _not_yet(course: Course, book: Book) -> list[Page]:
    notebooks = {page: read_notebook(page.source) for page in book.chapters}
    due = rubric_of(course, notebooks.values()).chapters
    return [
        page
        for page, notebook in notebooks.items()
        if page != book.pages[0]
        and page.name not in due
        and (questions_in(notebook) or any(c.is_code and lab_of(c.text) for c in notebook.cells))
    ]


def _as_notebook(page: Page, cells: list[NotebookNode]) -> Notebook:
    return Notebook(page.path.name, tuple(Cell(c.cell_type == "code", c.source) for c in cells))


def _page(page: Page, cells: list[NotebookNode] | None, absent: list[str], title: str) -> bytes:
    if cells is None:
        path = page.path.as_posix()
        text = chapters.student_prose(read_text(page.source), path, absent, path)
        return (chapters.titled(text, title) if title else text).encode()
    prose = (cell for cell in cells if cell.cell_type == "markdown")
    if title and (first := next((c for c in prose if chapters.HEADING.search(c.source)), None)):
        first.source = chapters.titled(first.source, title)
    has_code = any(cell.cell_type == "code" for cell in cells)
    return chapters.saved([colab_cells.set_up(), *cells] if has_code else cells)


def _pictures(book: Book, pages: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Whatever lies beside the pages and is named in one. The rest may be the instructor's own."""
    for name, content in pages.items():
        folder, text = (book.root / name).parent, content.decode()
        for path in folder.glob("*" if folder == book.root else "**/*"):
            link = path.relative_to(folder).as_posix()
            is_page = any(path == page.source for page in book.pages) or path.suffix == ".ipynb"
            named = re.search(rf"(?<![\w.-])({re.escape(link)}|{re.escape(quote(link))})\b", text)
            if named and path.is_file() and not is_page:
                yield path.relative_to(book.root).as_posix(), _without_solutions(path)


def _without_solutions(path: Path) -> bytes:
    content = path.read_bytes()
    if b"\0" in content or not MARKER.search(content.decode(errors="replace")):
        return content
    return starters.starter_text(read_text(path), None, str(path)).encode()


def _lab_cells(book: Sequence[Notebook]) -> Iterator[tuple[str, str, str]]:
    """Each one's lab, place and text."""
    for notebook in book:
        for number, cell in enumerate(notebook.cells, start=1):
            if cell.is_code and (lab := lab_of(cell.text)):
                yield lab, f"{notebook.name}, cell {number}", cell.text


def _require_markers(course: Course, book: Sequence[Notebook]) -> None:
    marked = {lab for lab, _, text in _lab_cells(book) if MARKER.search(text)}
    for lab, place, _ in _lab_cells(book):
        if lab not in marked and (lab in course.labs or starters.is_exercise(lab)):
            raise BadFileError(
                f"{place}: no cell of lab {lab} has BEGIN SOLUTION and END SOLUTION, so its "
                "solution would be handed out. Put them round what students are to write."
            )


def _given_away(book: Sequence[Notebook]) -> Iterator[str]:
    for lab, place, text in _lab_cells(book):
        file = starters.file_of(text)
        if file and MARKER.search(read_text(file)) and not MARKER.search(text):
            yield f"{place} has no BEGIN SOLUTION, so that part of lab {lab} is handed out whole."


def _readme(course: Course) -> str:
    template = jinja2.Template(
        read_text(TEMPLATES / "README.md"), trim_blocks=True, keep_trailing_newline=True
    )
    return str(template.render(course=course))
