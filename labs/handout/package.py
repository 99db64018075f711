"""The copy of gpulab that a handout bundles, laid out like a checkout and with no solutions."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import tomli_w

from gpulab import project
from gpulab.builder.starter import PACKAGE, packaged_course
from gpulab.catalog.labs import LABS
from gpulab.cells import starters
from gpulab.cells.notebook_files import Notebook
from gpulab.cells.notebooks import find_cells
from gpulab.cells.regions import MARKER
from gpulab.cells.solution import references
from gpulab.cells.sync import LOAD, reference_files
from gpulab.cells.syntax import MAGIC
from gpulab.files import read_text
from gpulab.handout.links import without_links
from gpulab.store.record import Record, read_record

SET_UP = ("LICENSE", "MANIFEST.in", "pyproject.toml", "setup.py", "requirements*.txt")
END_OF_MAKEFILE = "\n# A handout's Makefile ends here."
STUDENT_DOCS = ("students", "install", "emulator", "profiling", "cluster", "other-workloads")
IN_A_WHEEL_ONLY = ("course", "kernels", "data")


def package_files(book: Sequence[Notebook], absent: Collection[str]) -> dict[str, bytes]:
    """`book` already has starter code. `absent` names its notebooks that are still to come."""
    course, data = packaged_course(), project.data_folder()
    files = {path.name: path.read_bytes() for name in SET_UP for path in course.glob(name)}
    files["Makefile"] = read_text(course / "Makefile").partition(END_OF_MAKEFILE)[0].encode()
    files |= dict(_tree(PACKAGE, "labs", IN_A_WHEEL_ONLY))
    files |= dict(_tree(data, "data", ("measurements",)))
    files |= {f"kernels/{name}": text.encode() for name, text in _kernels(book, absent).items()}
    for path in data.glob("measurements/[!.]*/[!.]*.json"):
        if _is_of_nobodys_solution(read_record(path)):
            files[f"data/{path.relative_to(data).as_posix()}"] = path.read_bytes()
    return files


def docs(root: Path) -> dict[str, bytes]:
    """The students' pages: the course folder's own, where it has them."""
    folders = (packaged_course(), root)
    pages = {f"docs/{path.name}": path for folder in folders for path in folder.glob("docs/*.md")}
    absent = [name for name, path in pages.items() if path.stem not in STUDENT_DOCS]
    return {
        name: without_links(read_text(path), name, absent).encode()
        for name, path in pages.items()
        if name not in absent
    }


def _tree(folder: Path, name: str, left_out: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    for path in folder.rglob("*"):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith(".") or part == "__pycache__" for part in parts)
        if path.is_file() and not hidden and parts[0] not in left_out:
            yield "/".join((name, *parts)), path.read_bytes()


def _kernels(book: Sequence[Notebook], absent: Collection[str]) -> dict[str, str]:
    folder = project.kernels_folder()
    files = {
        path.name: starters.starter_text(read_text(path), path, str(path))
        for lab in references()
        for path in reference_files(lab).values()  # and no draft that lies beside them
    }
    files["__init__.py"] = '"""Starter code, and the instruments. Write yours in book/."""\n'
    handed_out = {}
    for lab in LABS:
        cells = find_cells(lab, book)
        if cells and any(map(MARKER.search, cells.texts)):
            files |= dict(_as_in_the_book(lab, cells.texts))
            if cells.notebook not in absent:
                handed_out[lab] = sorted(starters.essence(cells.texts))
    table = tomli_w.dumps({starters.HANDED_OUT: handed_out})
    return files | {starters.FILE: f"{read_text(folder / starters.FILE)}\n{table}"}


def _as_in_the_book(lab: str, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The files whose cells the instructor changed, perhaps so as to leave out more."""
    for text in texts:
        file = starters.file_of(text)
        if file is None or starters.is_starter_cell(lab, text):
            continue
        if magic := MAGIC.match(text):
            yield file.name, f"{text[magic.end() :]}\n"
        elif "def forward" in text:
            loads = "".join(load[0] for load in LOAD.finditer(read_text(file)))
            yield file.name, f"{text}\n\n\nfrom pathlib import Path\n\nimport gpulab\n\n{loads}"


def _is_of_nobodys_solution(record: Record) -> bool:
    """Whether it is of a library, or of a ready-made instrument."""
    subject = re.sub(r"^\w+ of | \(.*|, .*", "", record.title)
    instruments = [lab for lab in references() if lab in LABS and not starters.is_exercise(lab)]
    return "peer" in record.request or subject in (LABS[lab].title for lab in instruments)
