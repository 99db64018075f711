"""What `gpulab handout` puts in a handout."""

import json
import posixpath
import re
import subprocess
from dataclasses import replace

import nbformat
import pytest
import yaml
from nbformat import v4

from gpulab import project
from gpulab.builder.notebooks import read_source
from gpulab.cells.notebook_files import parse_notebook
from gpulab.cells.notebooks import find_cells
from gpulab.cells.starters import starter_cells
from gpulab.cli import main
from gpulab.coursework import answers, team
from gpulab.coursework.course_file import read_course
from gpulab.coursework.rubric import rubric_of
from gpulab.handout import contents
from gpulab.handout.assembly import assemble
from gpulab.handout.links import without_links


def notebooks(handout):
    book = {path: raw for path, raw in handout.files.items() if re.match(r"book/.*ipynb", path)}
    return [parse_notebook(path, raw.decode()) for path, raw in book.items()]


def edit(path, old, new):
    """In a notebook, the one cell that has `old`. Returns its number."""
    notebook = nbformat.read(path, 4)
    ((number, cell),) = ((n, c) for n, c in enumerate(notebook.cells, 1) if old in c.source)
    cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, path)
    return number


def test_a_handout_has_the_chapters_so_far_and_no_dead_link(handouts):
    toc = yaml.safe_load(handouts["2"].files["_toc.yml"])
    pages = ["book/index", "book/01-cpu-baseline", "book/02-naive-kernel"]
    assert [toc["root"], *(entry["file"] for entry in toc["chapters"])] == pages
    assert [n.name for n in notebooks(handouts["2"])] == [f"{page}.ipynb" for page in pages]
    for handout in handouts.values():
        prose = [(n.name, c.text) for n in notebooks(handout) for c in n.cells if not c.is_code]
        prose += [(p, raw.decode()) for p, raw in handout.files.items() if p.endswith(".md")]
        targets = {
            posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
            for path, text in prose
            for link in re.findall(r"\]\(([\w./-]+\.(?:md|ipynb))", text)
            if "templates" not in path
        }
        assert "book/01-cpu-baseline.ipynb" in targets and targets <= set(handout.files)
        assert "docs/instructors.md" not in handout.files


def test_notebooks_are_valid_and_hold_starters_and_empty_answers(handouts, instructors):
    handout = handouts["final"]
    for raw in (raw for path, raw in handout.files.items() if path.endswith(".ipynb")):
        notebook = json.loads(raw)
        assert nbformat.validator.isvalid(notebook)
        assert notebook["metadata"]["kernelspec"]["name"] == "python3"
    book = notebooks(handout)
    rubric = rubric_of(read_course(), book)
    for lab in (item.name for item in rubric.labs):
        assert set(find_cells(lab, book).texts) == set(starter_cells(lab).values())
    blanks = [cell.text for n in book for cell in n.cells if answers.answer_number(cell)]
    assert blanks == [f"**Answer {q.number}.**\n\n{answers.UNANSWERED}" for q in rubric.questions]
    assert answers.answers_in(book, rubric.lessons) == {} and team.team_in(book) == team.Team()


def test_the_set_up_cell_stays_out_of_the_report_with_its_tags_stripped(handouts, tmp_path):
    notebook = json.loads(handouts["1"].files["book/01-cpu-baseline.ipynb"])
    notebook["cells"][0]["metadata"] = {}
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    first = read_source(tmp_path / "a.ipynb").cells[0]
    assert "drive.mount" in first.source and first.metadata.tags == ["remove-cell"]


def test_only_libraries_and_instruments_keep_their_recordings(handouts):
    files = handouts["1"].files
    titles = {json.loads(raw)["title"] for p, raw in files.items() if "/measurements/" in p}
    subjects = {title.partition(" of ")[2].partition(",")[0] for title in titles}
    instruments = {"Read", "Write", "CUDA's copy", "Strided reads", "Transfers", "Multiply-adds"}
    nvidia = {"cuBLAS", "cuDNN", "cuDNN in TF32", "cuDNN in fp16"}
    assert subjects == {"PyTorch", "PyTorch's network", *nvidia, *instruments}


def test_the_instructor_s_own_course_is_what_is_handed_out(instructors, tmp_path):
    course_file, chapter = tmp_path / "term.toml", instructors / "book" / "02-naive-kernel.ipynb"
    (tmp_path / "mine.npz").symlink_to(project.data_folder() / "fall2019.npz")
    text = (instructors / "course.toml").read_text().replace("# due =", "due =")
    text = text.replace('title = "gpulab"', "title = 'GPUs: \"ü\" *5*'\nweights = 'mine.npz'")
    course_file.write_text(f"{text}\n# next year, try W = 4242")
    given = "  const int H_out = H - K + 1, W_out = W - K + 1;\n"
    edit(chapter, given, f"  // BEGIN SOLUTION\n{given}  // END SOLUTION\n")
    edit(chapter, "**Answer 2.1.**", "**Answer 2.1.** It is 4242. ![](attachment:key.png)")
    edit(
        chapter, "## Predict", "## Guess ![](plot.png) <!--BEGIN SOLUTION-->4242<!--END SOLUTION-->"
    )
    edit(instructors / "book" / "index.ipynb", "**Team name:**", "**Team name:** 4242")
    notebook = nbformat.read(chapter, 4)
    notebook.cells[1].outputs = [v4.new_output("stream", text="4242")]
    notebook.cells[10].attachments = {"key.png": {"image/png": "4242"}}
    nbformat.write(notebook, chapter)
    nbformat.write(notebook, chapter.with_stem("solved"))
    for name, text in (("plot.png", "a plot"), ("key.cu", "4242"), ("rules.md", "# Rules")):
        (instructors / "book" / name).write_text(text)
    with (instructors / "_toc.yml").open("a") as toc:
        toc.write("  - file: book/rules\n")

    handout = assemble(instructors, course_file, "2")
    files = handout.files
    own = {path: raw for path, raw in files.items() if not path.startswith(("data/", "weights"))}
    assert [path for path, raw in own.items() if b"4242" in raw] == []
    assert {"book/plot.png", "book/rules.md"} <= set(files) and "book/solved.ipynb" not in files
    assert b"## Guess" in files["book/02-naive-kernel.ipynb"]
    assert given.encode() not in files["kernels/naive.cu"]
    assert yaml.safe_load(files["_config.yml"])["title"] == 'GPUs: "ü" *5*'
    assert notebooks(handout)[0].cells[1].text.startswith('# GPUs: "ü" \\*5\\*: one convolution')
    assert b"2027-02-05 17:00 UTC-06:00" in files["README.md"]
    (tmp_path / "theirs.toml").write_bytes(files["course.toml"])
    wanted = replace(read_course(course_file).through("2"), hidden=(), weights="weights.npz")
    assert read_course(tmp_path / "theirs.toml") == wanted
    assert files["weights.npz"] == (tmp_path / "mine.npz").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sum;\n        }\n  // END SOLUTION", "sum;", "BEGIN SOLUTION has no END SOLUTION"),
        ("<!-- BEGIN SOLUTION -->\n\nOf 100", "Of 100", "needs one END SOLUTION"),
        ("SOLUTION\n    # windows", "\n    # windows", "needs BEGIN SOLUTION above"),
    ],
)
def test_a_slip_in_the_markers_names_the_cell(instructors, tmp_path, capsys, old, new, words):
    number = edit(instructors / "book" / "01-cpu-baseline.ipynb", old, new)
    assert main(["handout", str(tmp_path / "out")]) == 2
    said = capsys.readouterr().err
    assert f"book/01-cpu-baseline.ipynb, cell {number}" in said and words in said
    assert not (tmp_path / "out").exists()


def test_a_lab_with_no_markers_is_not_handed_out(instructors, tmp_path, capsys):
    chapter = instructors / "book" / "01-cpu-baseline.ipynb"
    chapter.write_text(re.sub(r"# (BEGIN|END) SOLUTION", "#", chapter.read_text()))
    assert main(["handout", str(tmp_path / "out")]) == 2
    assert "no cell of lab numpy has BEGIN SOLUTION" in capsys.readouterr().err


@pytest.mark.parametrize("target", [".", "course.toml", "book/out"])
def test_what_is_not_a_handout_is_never_written_to(instructors, target):
    before = {path: path.stat().st_mtime_ns for path in instructors.rglob("*")}
    assert main(["handout", target, "--milestone", "1"]) == 2
    assert {path: path.stat().st_mtime_ns for path in instructors.rglob("*")} == before


def test_make_submit_packs_the_work_although_nothing_else_works(handouts, tmp_path):
    makefile = handouts["1"].files["Makefile"].decode()
    targets = re.findall(r"^(\w+):(?!=)", makefile, re.MULTILINE)
    assert targets == ["book", "lab", "submit", "install", "clean"]
    (tmp_path / "Makefile").write_text(makefile)
    command = tmp_path / ".venv" / "bin" / "gpulab"
    command.parent.mkdir(parents=True)
    command.write_text('#!/bin/sh\necho "$*" >> log\ntest "$1" = submit\n')
    command.chmod(0o755)
    for python in ("true", "false"):  # the build fails, and then even the installation
        arguments = ["make", "submit", "MILESTONE=week 2", f"PYTHON={python}"]
        assert subprocess.run(arguments, cwd=tmp_path, capture_output=True).returncode == 0
    submit = "submit --milestone week 2"
    assert (tmp_path / "log").read_text().splitlines() == ["build", submit, submit]


def test_parts_and_sections_are_pruned():
    first = {"chapters": [{"file": "a", "sections": [{"file": "b.md"}, {"file": "c"}]}]}
    toc = {"root": "index", "parts": [first, {"caption": "Later", "chapters": [{"file": "d"}]}]}
    pruned = contents.without_pages(yaml.dump(toc).encode(), ["a.ipynb", "c.ipynb", "d.ipynb"])
    assert yaml.safe_load(pruned) == {"root": "index", "parts": [{"chapters": [{"file": "b.md"}]}]}


def test_each_kind_of_link_to_an_absent_page_goes():
    text = "[A](b.ipynb#top) [B](./b) {doc}`C <b>` [D](../book/b.ipynb 'tip') [E](c.ipynb)"
    assert without_links(text, "book/a.ipynb", ["book/b.ipynb"]) == "A B C D [E](c.ipynb)"
