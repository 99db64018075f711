"""A new handout corrects the lessons, and keeps all that is the student's."""

import json
import shutil
from dataclasses import replace

import nbformat
import pytest

from gpulab.cells.starters import starter_cells
from gpulab.cells.sync import reference_cells
from gpulab.cli import main
from gpulab.coursework.answers import UNANSWERED
from gpulab.coursework.team import BLANK
from gpulab.handout import delivery
from gpulab.handout.delivery import deliver
from gpulab.handout.manifest import Handout, edition
from gpulab.handout.merging import merge

CHAPTER = "book/a.ipynb"
KERNEL, LAUNCHER = starter_cells("naive").values()
SOLVED = reference_cells("naive")["conv"]
TEAM = BLANK.replace("name:**", "name:** Team A")
PICTURE = {"plot.png": {"image/png": "AAAA"}}
WHY, HOW = "Why does a warp diverge at the edge?", "How many sectors is one request for k?"


def asked(number, question, answer=UNANSWERED):
    return [f"md:**Question {number}.** {question}", f"md:**Answer {number}.**\n\n{answer}"]


def notebook(*texts):
    """As Colab saves it: with no ids, no metadata, and lists of lines."""
    cells = [
        {"cell_type": "markdown" if text.startswith("md:") else "code"}
        | {"source": text.removeprefix("md:").splitlines(keepends=True)}
        | ({"attachments": PICTURE} if "attachment:" in text else {})
        for text in texts
    ]
    return json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 0}).encode()


def texts(content):
    return [c.text if c.is_code else f"md:{c.text}" for c in edition(CHAPTER, content)]


def merged(old, mine, new):
    result = merge(CHAPTER, notebook(*mine), notebook(*new), [edition(CHAPTER, notebook(*old))])
    return texts(result.content), " ".join(result.notes)


def lesson(warp, launcher=LAUNCHER, team=BLANK, kernel=KERNEL, peak="None  # in GB/s, say 51.2"):
    prose = f"md:The hardware cuts a block into warps of {warp} threads."
    return [f"md:{team}", prose, f"CPU_PEAK = {peak}", kernel, launcher]


def handout(milestones, chapter, **others):
    pages = "".join(f"- file: book/{name}\n" for name in ("a", *others))
    files = {f"book/{name}.ipynb": notebook(*cells) for name, cells in others.items()}
    files |= {"_toc.yml": f"root: index\nchapters:\n{pages}".encode(), CHAPTER: notebook(*chapter)}
    files |= {"labs/api.py": milestones.encode(), f"labs/only_{milestones}.py": b"code\n"}
    return Handout(tuple(milestones), files)


FIXED_LAUNCHER = LAUNCHER.replace("= 16", "= 8")
MY_ANSWER = [*asked(2.1, WHY, "Because ![](attachment:plot.png)"), "md:And also because."]
FIRST = handout("1", [*lesson(23), *asked(2.1, WHY), "md:## Remember"])
SECOND = handout("12", [*lesson(32, FIXED_LAUNCHER), *asked(2.1, WHY), "md:## End"], b=["md:# B"])
WORKED = ["mine = 1", *lesson(23, LAUNCHER, TEAM, SOLVED, "68"), *MY_ANSWER, "md:## Remember"]
UPDATED = ["mine = 1", *lesson(32, FIXED_LAUNCHER, TEAM, SOLVED, "68"), *MY_ANSWER, "md:## End"]


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A folder that has been worked in, with the second handout beside it."""
    folder = tmp_path / "mine"
    deliver(FIRST, folder)
    deliver(SECOND, tmp_path / "wrapped" / "second")
    (folder / CHAPTER).write_bytes(b"\xef\xbb\xbf" + notebook(*WORKED).replace(b"\\n", b"\\r\\n"))
    (folder / "measurements").mkdir()
    for name in ("measurements/one.json", "book/notes.md", "labs/api.py"):
        (folder / name).write_text("mine")
    with (folder / "_toc.yml").open("a") as toc:
        toc.write("- file: book/notes\n")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("zipped", [False, True])
def test_an_update_corrects_the_lesson_and_keeps_the_work(mine, tmp_path, capsys, zipped):
    before, source = contents_of(mine), tmp_path / "wrapped"
    source = shutil.make_archive(source, "zip", source) if zipped else str(source / "second")
    assert main(["update", source]) == 0
    after = contents_of(mine)
    assert texts(after[CHAPTER]) == UPDATED
    saved = json.loads(after[CHAPTER])
    assert nbformat.validator.isvalid(saved) and saved["cells"][7]["attachments"] == PICTURE
    assert after["labs/api.py"] == b"12" and "labs/only_1.py" not in after
    assert after["measurements/one.json"] == after["book/notes.md"] == b"mine"
    assert after["_toc.yml"].endswith(b"- file: book/b\n- file: book/notes\n")
    (backups,) = mine.glob("backups/*")
    assert contents_of(backups) == {p: before[p] for p in (CHAPTER, "labs/api.py", "_toc.yml")}
    said = capsys.readouterr().out
    assert all(words in said for words in ("Added book/b.ipynb", "Corrected _toc", str(backups)))

    assert main(["update", source]) == 0
    assert "up to date" in capsys.readouterr().out and contents_of(mine) == after


def test_an_interruption_at_any_write_loses_nothing(mine, tmp_path, monkeypatch):
    write, before = delivery.write_atomically, contents_of(mine)
    for allowed in range(100):
        folder, left = shutil.copytree(mine, tmp_path / f"try-{allowed}"), iter(range(allowed))
        monkeypatch.setattr(delivery, "write_atomically", lambda *a, n=left: (next(n), write(*a)))
        try:
            deliver(SECOND, folder)
            break
        except StopIteration:
            monkeypatch.setattr(delivery, "write_atomically", write)
        deliver(SECOND, folder)
        after = contents_of(folder)
        assert texts(after[CHAPTER]) == UPDATED and after["labs/api.py"] == b"12"
        backups = {raw for path, raw in after.items() if path.startswith("backups/")}
        assert {before[CHAPTER], before["labs/api.py"]} <= backups
    assert 5 < allowed < 99


def test_an_old_notebook_saved_over_the_new_one_is_corrected_again(mine):
    deliver(SECOND, mine)
    (mine / CHAPTER).write_bytes(notebook(*WORKED))
    deliver(SECOND, mine)
    assert texts((mine / CHAPTER).read_bytes()) == UPDATED


def test_an_answer_follows_its_question():
    old = [*asked(2.1, WHY), *asked(2.2, HOW)]
    work = [*asked(2.1, WHY, "The test."), *asked(2.2, HOW, "One.")]
    new = [*asked(2.1, "Count the threads."), *asked(2.2, WHY), *asked(2.3, f"{HOW} Why?")]
    cells, notes = merged(old, work, new)
    assert cells == [*new[:2], *asked(2.2, WHY, "The test."), *asked(2.3, f"{HOW} Why?", "One.")]
    assert "Answer 2.1 is now answer 2.2" in notes and "Question 2.3 was reworded" in notes
    cells, _ = merged(old, work, asked(2.1, HOW))
    assert cells == ["md:**Answer OLD2.1.**\n\nThe test.", *asked(2.1, HOW, "One.")]


def test_an_edited_lesson_is_corrected_and_an_edited_lab_is_kept():
    work = lesson("23 (or is it 32?)", kernel=SOLVED)
    cells, notes = merged(lesson(23), work, lesson(32, kernel=KERNEL.replace("int B", "long B")))
    assert cells == lesson(32, kernel=SOLVED)
    assert "which you had edited" in notes and "lab naive, conv is kept" in notes


def test_deleted_moved_split_and_copied_cells():
    team, prose, peak, *_ = lesson(23)
    head, tail = SOLVED.split("\n\n")
    work = [LAUNCHER, LAUNCHER, head, tail.strip(), team, "md:My note.", prose]
    cells, _ = merged(lesson(23), work, lesson(32, FIXED_LAUNCHER))
    corrected = lesson(32)[1]
    assert cells == [
        team,
        "md:My note.",
        corrected,
        peak,
        head,
        tail.strip(),
        FIXED_LAUNCHER,
    ]


def test_real_chapters_gain_their_links_and_are_then_the_new_handout(handouts, tmp_path):
    def book(handout):
        return replace(handout, files={p: c for p, c in handout.files.items() if "book/" in p})

    deliver(book(handouts["1"]), tmp_path / "out")
    for path in tmp_path.glob("out/book/*"):
        path.write_bytes(notebook(*texts(path.read_bytes())))
    changes = deliver(book(handouts["final"]), tmp_path / "out")
    assert len(changes.replaced) == 2 and not changes.backed_up
    for path, content in book(handouts["final"]).files.items():
        assert json.loads((tmp_path / "out" / path).read_bytes()) == json.loads(content)


def test_a_withdrawn_chapter_goes_unless_it_has_work_in_it(tmp_path):
    deliver(handout("12", [], b=["x = 1"], c=["x = 1"]), tmp_path / "out")
    (tmp_path / "out/book/c.ipynb").write_bytes(notebook("x = 2"))
    deliver(handout("1", []), tmp_path / "out")
    assert sorted(path.stem for path in tmp_path.glob("out/book/*")) == ["a", "c"]


def test_a_damaged_notebook_is_left_alone_and_named(mine, capsys):
    (mine / CHAPTER).write_text('{"cells": [')
    assert main(["update", "../wrapped"]) == 1
    assert f"{CHAPTER} is truncated" in capsys.readouterr().err
    assert (mine / CHAPTER).read_text() == '{"cells": [' and (mine / "book/b.ipynb").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("handout.json", '"version": 1', '"version": 2', "format version 2"),
        ("handout.json", '"current"', "", "is truncated"),
        ("handout.json", "labs/api.py", "../api.py", "lists ../api.py"),
        ("handout.json", "labs/api.py", "measurements/one.json", "lists measurements/one.json"),
        ("handout.json", "labs/api.py", "labs/gone.py", "lacks labs/gone.py"),
        ("labs/api.py", "12", "1", "labs/api.py has changed"),
        (CHAPTER, "Write your", "My", f"{CHAPTER} has changed"),
    ],
)
def test_a_bad_handout_changes_nothing(mine, capsys, file, old, new, words):
    path, before = mine.parent / "wrapped" / "second" / file, contents_of(mine)
    path.write_text(path.read_text().replace(old, new))
    assert main(["update", "../wrapped/second"]) == 2
    assert words in capsys.readouterr().err and contents_of(mine) == before


def test_the_wrong_folder_or_file_is_refused(mine, tmp_path, monkeypatch, capsys):
    deliver(FIRST, tmp_path / "first")
    (tmp_path / "cut.zip").write_bytes(b"PK\3\4")
    (tmp_path / "linked").mkdir()
    shutil.copy(mine / "handout.json", tmp_path / "linked")
    shutil.copy(mine / "_toc.yml", tmp_path / "linked")
    (tmp_path / "linked" / "labs").symlink_to(mine / "labs")
    before = contents_of(tmp_path)
    for inside, command, words in (
        ("mine", "update .", "That is this folder"),
        ("mine", "update ../cut.zip", "is not a zip file"),
        ("mine", "update book", "is not a handout"),
        ("mine", "update ..", "several handouts"),
        ("mine", "handout ../out", "This is a handout"),
        ("wrapped/second", "update ../../first", "ends at milestone 1"),
        ("wrapped", "update second", "is not a handout"),
        ("linked", "update ../wrapped", "leads outside"),
    ):
        monkeypatch.chdir(tmp_path / inside)
        assert main(command.split()) == 2 and words in capsys.readouterr().err
    assert contents_of(tmp_path) == before
