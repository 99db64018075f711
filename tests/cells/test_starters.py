"""Starter code, and what gpulab says while it is untouched."""

import json
import linecache
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

import gpulab
from gpulab import lesson, project
from gpulab.cells import starters
from gpulab.cells.notebook_files import Cell, Notebook, read_notebook
from gpulab.cells.notebooks import find_cells
from gpulab.cells.regions import regions
from gpulab.cells.solution import references
from gpulab.cells.starters import is_untouched, starter_cells, starter_text
from gpulab.cells.sync import reference_cells
from gpulab.cells.syntax import MAGIC, lab_of, module_cell, module_name
from gpulab.errors import BadFileError
from gpulab.measure import session
from gpulab.measure.subject import Subject

EXERCISES = [lab for lab in references() if starters.is_exercise(lab)]
KERNEL, LAUNCHER = starter_cells("naive").values()
SOLVED_KERNEL, SOLVED_LAUNCHER = reference_cells("naive").values()
DEBUGGING = read_notebook(Path(__file__).parents[2] / "book" / "08-debugging.ipynb")

pytestmark = pytest.mark.usefixtures("no_gpu")


def run_cells(*texts):
    """As IPython does."""
    namespace = {}
    for text in texts:
        if cell := module_cell(text):
            namespace[cell.name] = cell.module
        else:
            name = f"<cell {hash(text)}>"
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
            exec(compile(text, name, "exec"), namespace)
    return namespace


def notebook(name, *texts):
    return Notebook(name, tuple(Cell(True, text) for text in texts))


def test_every_region_has_a_starter_of_its_own():
    folder = project.kernels_folder()
    entries = tomllib.loads((folder / starters.FILE).read_text())["regions"]
    code = [path for path in folder.iterdir() if path.suffix in (".c", ".cu", ".py")]
    counts = {path.name: len(regions(path.read_text(), path.name)) for path in code}
    assert {name: len(texts) for name, texts in entries.items()} == {
        name: count for name, count in counts.items() if count
    }
    assert all("TODO" in text for texts in entries.values() for text in texts)


@pytest.mark.parametrize("lab", EXERCISES)
def test_a_starter_compiles_and_is_not_done(lab):
    cells = starter_cells(lab).values()
    assert max(len(line) for text in cells for line in text.splitlines()) <= 100
    assert not is_untouched(lab, reference_cells(lab).values())
    for source in (module_cell(text).module._source for text in cells if MAGIC.match(text)):
        request = {"source": asdict(source), "device": asdict(session.target()), "emulating": True}
        assert session.worker.ask({"job": "source", **request}).findings == ()
    (line,) = repr(gpulab.check(run_cells(*cells)["forward"])).splitlines()
    assert "Not done yet" in line


@pytest.mark.parametrize("name", ["rows", "threads", "pixels"])
def test_a_repair_starts_as_the_broken_kernel_which_is_still_run(name):
    lab, texts = f"repair-{name}", [cell.text for cell in DEBUGGING.cells]
    (broken,) = (text for text in texts if module_name(text) == name and not lab_of(text))
    launcher = starter_cells(lab)[None]
    assert is_untouched(lab, [broken, launcher])
    solution = as_measured(run_cells(broken, launcher)["forward"])
    assert solution.forward and not solution.not_done


def as_measured(forward):
    return Subject.of(forward, None, {}).solution


@pytest.mark.parametrize(
    ("cells", "untouched"),
    [
        ([LAUNCHER + "\n# soon", KERNEL.replace("// TODO 1.", "/* a\nb */ // Done:")], True),
        ([KERNEL.replace("\n", "\r\n\r\n").replace(" = ", "="), LAUNCHER], True),
        ([KERNEL, *LAUNCHER.replace("def ", "\0def ").split("\0")], True),
        ([KERNEL.replace("// END SOLUTION", "// END SOLUTION\ny[0] = 0;"), LAUNCHER], False),
        ([KERNEL.replace("// END", "#pragma unroll\n// END"), LAUNCHER], False),
        ([KERNEL, LAUNCHER.replace("pass", "print(B)")], False),
        ([KERNEL, LAUNCHER + "\n)"], False),
        ([KERNEL, LAUNCHER, "x = " + "-" * 100_000 + "1"], False),
        ([LAUNCHER], False),
        ([], False),
    ],
)
def test_only_code_counts_as_a_change(cells, untouched):
    assert is_untouched("naive", cells) == untouched


def test_an_instrument_is_never_not_done():
    assert not is_untouched("gpu-read", starter_cells("gpu-read").values())


@pytest.mark.parametrize("saved", [False, True])
def test_everything_says_not_done_once_and_runs_nothing(saved, tmp_path, monkeypatch):
    forward = run_cells(KERNEL, LAUNCHER)["forward"]
    if saved:
        cells = [{"cell_type": "code", "source": text} for text in (KERNEL, LAUNCHER)]
        (tmp_path / "chapter.ipynb").write_text(json.dumps({"cells": cells}))
        monkeypatch.chdir(tmp_path)
        forward = gpulab.solution("naive")
    monkeypatch.setattr("gpulab.worker.client.Worker.ask", lambda *_: pytest.fail("it was run"))
    timed = gpulab.benchmark(forward)
    for result in (
        *(call(forward) for call in (gpulab.check, gpulab.count, gpulab.profile)),
        gpulab.check(forward, sanitize=True),
        gpulab.profile(forward, whole_program=True),
        gpulab.run(forward, images=[100, 1_000]),
        gpulab.sweep(forward, block_h=[8, 16]),
        timed,
        gpulab.compare(timed, timed),
        lesson.bandwidth(timed),
    ):
        (line,) = repr(result).splitlines()
        assert "Not done yet" in line and 'class="bad"' not in result._repr_html_()
    assert repr(lesson.roofline(timed, timed)).count("Not done yet") == 1


def test_whatever_was_written_is_run(only_finding):
    only_finding(gpulab.check(run_cells(SOLVED_KERNEL, LAUNCHER)["forward"]), "unwritten")
    for wrapper, not_done in (("pass", True), ("y.fill(0)", False), ("1 / 0", False)):
        mine = f"def mine(y, x, k):\n    forward(y, x, k)\n    {wrapper}"
        assert as_measured(run_cells(KERNEL, LAUNCHER, mine)["mine"]).not_done == not_done


@pytest.mark.parametrize(
    "book",
    [
        [notebook("a", KERNEL, SOLVED_KERNEL, SOLVED_LAUNCHER, LAUNCHER)],
        [notebook("a", KERNEL, LAUNCHER), notebook("b", SOLVED_KERNEL, SOLVED_LAUNCHER)],
        [notebook("a", SOLVED_KERNEL, SOLVED_LAUNCHER), notebook("b", SOLVED_KERNEL, LAUNCHER)],
    ],
)
def test_the_edited_copy_counts(book):
    assert find_cells("naive", book).texts == (SOLVED_KERNEL, SOLVED_LAUNCHER)


def test_two_different_edits_are_still_ambiguous():
    book = [notebook("a", SOLVED_KERNEL, LAUNCHER), notebook("b", KERNEL, SOLVED_LAUNCHER)]
    with pytest.raises(BadFileError, match="a and b have different versions"):
        find_cells("naive", [*book, notebook("c", KERNEL, LAUNCHER)])


@pytest.mark.parametrize("sign", ["#", "### ", "//", "/* "])
def test_a_region_with_no_entry_gets_a_generic_starter(sign):
    text = f"def f():\n    {sign}begin solution\n    return 42\n    {sign}END  SOLUTION\n"
    starter = starter_text(text, None, "here")
    assert "42" not in starter and "    " in starter and "TODO" in starter
    assert ("\n    pass\n" in starter) == sign.startswith("#")
    assert starter_text(starter, None, "here") == starter


def test_an_added_region_leaves_the_others_their_starters():
    own = SOLVED_KERNEL + "\n// BEGIN SOLUTION\nint secret;\n// END SOLUTION"
    starter = starter_text(own, starters.file_of(own), "here")
    assert starter.startswith(KERNEL) and "secret" not in starter


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a\n# BEGIN SOLUTION\nb", 2),
        ("b\n// END SOLUTION", 2),
        ("# BEGIN SOLUTION\na\n# BEGIN SOLUTION\n# END SOLUTION", 3),
        ("a = 1  # BEGIN SOLUTION\n# END SOLUTION", 1),
    ],
)
def test_unbalanced_markers_are_named(text, line):
    with pytest.raises(BadFileError, match=f"cell 7, line {line}: "):
        starter_text(text, None, "cell 7")
