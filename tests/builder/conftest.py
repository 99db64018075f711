"""Small books, built with the project's real `_config.yml`."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

CHECKOUT = Path(__file__).parents[2]


class Course:
    """A course folder. A cell is Python, or Markdown after "md:", or a (text, tag) pair."""

    def __init__(self, root, chapters):
        self.root = root
        (root / "book").mkdir(parents=True)
        shutil.copy(CHECKOUT / "_config.yml", root)
        listed = "".join(f"  - file: book/{name}\n" for name in chapters)
        (root / "_toc.yml").write_text(f"format: jb-book\nroot: book/index\nchapters:\n{listed}")
        for name, cells in {"index": [], **chapters}.items():
            self.write(name, cells)

    def write(self, name, cells):
        made = [v4.new_markdown_cell(f"# Title of {name}")]
        for cell in cells:
            text, *tags = (cell,) if isinstance(cell, str) else cell
            new_cell = v4.new_markdown_cell if text.startswith("md:") else v4.new_code_cell
            made.append(new_cell(text.removeprefix("md:"), metadata={"tags": tags}))
        nbformat.write(v4.new_notebook(cells=made), self.source(name))

    def source(self, name):
        return self.root / "book" / f"{name}.ipynb"

    def executed(self, name):
        return self.root / "_build" / "executed" / "book" / f"{name}.ipynb"

    def start(self, *arguments, python=("-m", "gpulab")):
        return subprocess.Popen(
            [sys.executable, *python, *arguments],
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, **options):
        """The exit status and everything printed."""
        with self.start(*arguments, **options) as process:
            printed, _ = process.communicate()
        return process.returncode, printed


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    return lambda chapters: Course(tmp_path_factory.mktemp("course"), chapters)


@pytest.fixture(scope="session")
def contents_of():
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
