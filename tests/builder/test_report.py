"""One book with a fault of every kind, executed without Sphinx and then rendered elsewhere."""

import shutil
from types import SimpleNamespace

import nbformat
import pytest
from bs4 import BeautifulSoup

WITHOUT_RENDERER = """
import sys
sys.modules.update(dict.fromkeys(["sphinx", "docutils", "jupyter_book", "myst_nb", "bs4"]))
from gpulab.cli import main
sys.exit(main())
"""
SETUP = """
import json, os
from IPython.display import HTML, Latex, display
for secret_setup in ("cuda", "c"):
    get_ipython().register_magic_function(lambda line, cell: None, "cell", secret_setup)
with open(os.environ["GPULAB_JOURNAL"], "a") as journal:
    for title, status in enumerate(["measured", "stored", "stored", "unmeasured"]):
        entry = dict(title=f"figure {title}", gpu=True, status=status, passed=None, file=None)
        print(json.dumps(entry), file=journal)
"""
PROGRESS = """
display({"text/plain": "half way"}, raw=True, metadata={"gpulab": {"progress": True}})
display("nearly there", display_id=True).update({}, raw=True)
display("result")
"""
LESSON = [
    (SETUP, "remove-input"),
    PROGRESS,
    "%%cuda conv --lab naive\n__global__ void f(float* y) { __syncthreads(); }",
    "%%c loops\nvoid g(void) {} // plain C",
    ("HTML('<div class=\"gpulab\">in ' + os.path.basename(os.getcwd()) + '</div>')", "hide-input"),
    "md:It costs $5 or $6.",
    "md:<details><summary>Hint 1</summary>\n\nUse `threadIdx`.\n\n</details>",
    "Latex('$x^2$')",
    ("raise KeyError", "raises-exception"),
]
SLIPS = [
    "md:**Answer.** See [this](nowhere.md).\n\n::::\n\n```c\nint unclosed;",
    "md:#### A skipped level",
]
CHAPTERS = {
    "01-lesson": LESSON,
    "02-raises": [("raise ValueError('<b>no</b>')", "remove-cell"), "print('ran' + ' on')"],
    "03-dies": ["import os; os._exit(1)"],
    "04-truncated": [],
    "05-edited": ["# lab: cpu\nprint('old' + ' output')"],
    "06-later": ["import gpulab; gpulab.solution('cpu'); print('later' + ' output')"],
    "07-unexecuted": ["print('never' + ' ran')"],
}
PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


@pytest.fixture(scope="module")
def report(new_course, contents_of):
    cluster, laptop = new_course(CHAPTERS), new_course(CHAPTERS)
    for course in (cluster, laptop):
        course.source("04-truncated").write_text('{"cells": [')
    sources = contents_of(cluster.root / "book")
    chosen = ["1", "raises", "03-dies", "04", "book/05-edited.ipynb", "6"]
    executing = cluster.run("build", "--execute-only", *chosen, python=("-c", WITHOUT_RENDERER))

    shutil.copytree(cluster.root / "_build" / "executed", laptop.root / "_build" / "executed")
    laptop.write("01-lesson", [*LESSON, *SLIPS])
    laptop.write("05-edited", ["# lab: cpu\nprint('new' + ' output')"])
    front = nbformat.read(laptop.source("index"), 4)
    front.cells[0].source += "\n\n![pasted](attachment:dot.gif)"
    front.cells[0].attachments = {"dot.gif": {"image/gif": PIXEL}}
    nbformat.write(front, laptop.source("index"))
    html = laptop.root / "_build" / "html"
    html.mkdir()
    (html / "left-over.html").touch()
    rendering = laptop.run("build", "--render-only")

    return SimpleNamespace(
        cluster=cluster,
        sources=sources,
        executing=executing,
        rendering=rendering,
        html=html,
        page=lambda name: BeautifulSoup((html / f"book/{name}.html").read_bytes(), "html.parser"),
    )


def test_executing_reports_each_chapter_and_fails_if_one_did(report):
    status, printed = report.executing
    assert status == 1
    assert "[1/6] 01-lesson ... done in" in printed
    assert "figures: 1 measured, 2 from a store, 1 not measured" in printed
    assert "not measured: figure 3" in printed
    assert "Failed: 02-raises, 03-dies, 04-truncated." in printed
    assert "Traceback" not in printed


def test_sources_are_never_written(report, contents_of):
    assert contents_of(report.cluster.root / "book") == report.sources


def test_progress_lines_are_dropped(report):
    outputs = nbformat.read(report.cluster.executed("01-lesson"), 4).cells[2].outputs
    assert [output.data["text/plain"] for output in outputs] == ["'result'"]


def test_rendering_without_jupyter_book_says_what_to_do(report):
    status, printed = report.cluster.run("build", python=("-c", WITHOUT_RENDERER))
    assert status == 2
    assert "--execute-only" in printed


def test_a_later_rendering_still_fails_and_replaces_the_whole_report(report):
    status, printed = report.rendering
    assert status == 1
    assert "02-raises: This chapter failed" in printed
    assert "book/index.html" in (report.html / "index.html").read_text()
    assert not (report.html / "left-over.html").exists()
    assert not list(report.html.parent.glob(".rendering-*"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("02-raises", "Cell 2: ValueError: <b>no</b>"),
        ("03-dies", "Python died in this cell"),
        ("04-truncated", "04-truncated.ipynb is truncated"),
        ("05-edited", "has changed since it was executed"),
        ("06-later", "of the earlier code for: cpu"),
        ("07-unexecuted", "has not been executed"),
    ],
)
def test_a_banner_tops_the_page(report, name, words):
    assert words in report.page(name).select_one("article > .gpulab-banner:first-child").text


def test_an_error_is_shown_even_in_a_hidden_cell_and_later_cells_run(report):
    page = report.page("02-raises")
    assert "ValueError" in page.select_one(".cell_output .traceback").text
    assert "ran on" in page.text


def test_edited_code_loses_its_outputs(report):
    page = report.page("05-edited")
    assert "'new'" in page.text
    assert not page.select(".cell_output")


def test_edited_prose_keeps_outputs_made_in_the_notebooks_folder(report):
    page = report.page("01-lesson")
    assert page.select_one(".cell_output .gpulab").text == "in book"
    assert not page.select(".gpulab-banner")


def test_markdown_slips_are_published_with_warnings(report):
    _, printed = report.rendering
    assert "book/01-lesson.ipynb, cell 11: WARNING" in printed
    assert "book/01-lesson.ipynb, cell 12: WARNING" in printed
    answer = report.page("01-lesson").select_one(".gpulab-answer").text
    assert "int unclosed;" in answer
    assert "A skipped level" not in answer


def test_magic_cells_are_highlighted_as_their_language(report):
    page = report.page("01-lesson")
    assert page.select_one(".highlight-cuda-cell .cp").text.strip() == "%%cuda conv --lab naive"
    assert page.select_one(".highlight-cuda-cell .kr").text == "__global__"
    assert page.select_one(".highlight-c-cell .c1").text == "// plain C"


def test_tags_hints_dollars_and_pasted_pictures(report):
    page = report.page("01-lesson")
    assert "secret_setup" not in page.text
    assert "getcwd" in page.select_one("details.hide").text
    assert page.select_one("article details:not([class]) code").text == "threadIdx"
    assert "It costs $5 or $6." in page.text
    assert report.page("index").select_one("article img")["src"].endswith(PIXEL)


def test_everything_a_page_loads_is_in_the_report(report):
    page = report.page("01-lesson")
    loaded = [tag.get("src") or tag["href"] for tag in page.select("[src], link[href]")]
    assert any("gpulab.css" in address for address in loaded)
    for address in loaded:
        assert (report.html / "book" / address.partition("?")[0]).is_file(), address
    assert "https://" not in "".join(script.text for script in page.select("script"))
