"""`record` and `outdated`, on chapters that write the journal themselves."""

import sys
from types import SimpleNamespace

import pytest

from gpulab.builder.contents import Book
from gpulab.builder.recordings import outdated, record
from gpulab.cli import main
from gpulab.errors import UsageError

ASK = """
import json, os, pathlib
store = pathlib.Path(os.environ["GPULAB_STORE"])
assert not list(store.iterdir())

def ask(title, status, file=None, gpu=True, passed=True):
    if status == "measured":
        file = store / ("h100" if gpu else "cpu") / f"{title}.json"
        file.parent.mkdir(exist_ok=True)
        file.write_text(os.environ["GPULAB_MEASURE"])
    entry = dict(title=title, gpu=gpu, status=status, passed=passed, file=file and str(file))
    with open(os.environ["GPULAB_JOURNAL"], "a") as journal:
        print(json.dumps(entry), file=journal)
"""


@pytest.fixture
def shipped(tmp_path):
    (tmp_path / "v100").mkdir()
    (tmp_path / "v100" / "old.json").write_text("old")
    (tmp_path / "README.md").write_text("notes")
    return tmp_path


@pytest.fixture
def book_that(new_course):
    return lambda *cells: Book.read(new_course({"01-one": [ASK, *cells]}).root)


def test_record_replaces_the_gpu_measurements(book_that, shipped, contents_of, capsys):
    book = book_that(
        "ask('naive', 'measured'); ask('naive', 'stored', store / 'h100/naive.json')",
        "ask('racy', 'measured', passed=False); ask('refused', 'refused', passed=False)",
        "ask('loops', 'measured', gpu=False); ask('sum', 'unmeasured', gpu=False)",
    )
    assert record(book, shipped)
    expected = {"README.md": b"notes", "h100/naive.json": b"gpu", "h100/racy.json": b"gpu"}
    assert contents_of(shipped) == expected
    assert not (shipped / "v100").exists()
    assert not book.build_folder.exists()
    assert capsys.readouterr().out.endswith("on purpose:\n    01-one: racy\n    01-one: refused\n")


def test_record_can_keep_what_is_current(book_that, shipped, contents_of):
    (shipped / "v100" / "unused.json").write_text("unused")
    book = book_that(
        f"ask('naive', 'stored', {str(shipped / 'v100/old.json')!r}); ask('new', 'measured')",
        "ask('broken on purpose', 'emulated', passed=False)",
    )
    assert record(book, shipped, current=shipped)
    expected = {"README.md": b"notes", "v100/old.json": b"old", "h100/new.json": b"missing"}
    assert contents_of(shipped) == expected


def test_a_pass_on_the_emulator_is_no_recording(book_that, shipped, capsys):
    assert outdated(book_that("ask('a', 'emulated'); ask('b', 'emulated', passed=False)"), shipped)
    assert "no current recording:\n    01-one: a\nFiles in" in capsys.readouterr().out


def test_record_changes_nothing_unless_all_was_measured(book_that, shipped, contents_of, capsys):
    before = contents_of(shipped)
    book = book_that(
        "ask('naive', 'measured'); ask('tiled', 'unmeasured')",
        f"ask('fused', 'stored', {str(shipped / 'v100/old.json')!r})",
        "1 / 0",
    )
    assert not record(book, shipped)
    assert contents_of(shipped) == before
    reasons = capsys.readouterr().out.partition("Nothing was recorded")[2]
    assert "01-one failed. Cell 5: ZeroDivisionError" in reasons
    assert "tiled: not measured" in reasons
    assert "fused: not measured" in reasons


def test_record_refuses_a_folder_that_has_another_use(book_that, shipped, monkeypatch):
    (shipped / "v100" / "thesis.tex").touch()
    with pytest.raises(UsageError, match="thesis.tex"):
        record(book_that(), shipped)
    monkeypatch.setenv("GPULAB_STORE", str(shipped))
    with pytest.raises(UsageError, match="your own store"):
        record(book_that(), shipped)


def test_record_says_at_once_that_there_is_no_gpu(book_that, monkeypatch, capsys):
    monkeypatch.chdir(book_that().root)
    monkeypatch.setitem(sys.modules, "gpulab.measure.session", SimpleNamespace(gpu=lambda: None))
    assert main(["record"]) == 2
    printed = capsys.readouterr()
    assert "needs a GPU" in printed.err
    assert printed.out == ""


def test_outdated_lists_both_kinds(book_that, shipped, capsys):
    book = book_that("ask('naive', 'unmeasured'); ask('loops', 'unmeasured', gpu=False)")
    assert outdated(book, shipped)
    printed = capsys.readouterr().out
    assert "no current recording:\n    01-one: naive\nFiles in" in printed
    assert "nothing asks for:\n    v100/old.json\n" in printed


def test_outdated_accepts_current_recordings(book_that, shipped):
    book = book_that(
        "assert os.environ['GPULAB_MEASURE'] == 'none'",
        f"ask('naive', 'stored', {str(shipped / 'v100/old.json')!r})",
    )
    assert not outdated(book, shipped)


def test_outdated_calls_no_file_unused_after_a_failure(book_that, shipped, capsys):
    book = book_that()
    book.pages[1].source.unlink()
    assert outdated(book, shipped)
    assert "old.json" not in capsys.readouterr().out
