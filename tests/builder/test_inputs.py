"""The table of contents, the settings and the notebooks, sound and damaged."""

import pytest

from gpulab.builder import executed
from gpulab.builder.contents import Book
from gpulab.builder.notebooks import read_source
from gpulab.builder.starter import copy_course
from gpulab.errors import BadFileError, UsageError


@pytest.fixture
def course(new_course):
    return new_course({"01-cpu-baseline": [], "02-naive-kernel": ["1"], "summary": []})


def test_chapters_are_chosen_in_the_books_order(course):
    chosen = Book.read(course.root).choose(["summary", "2", "naive-kernel"])
    assert [page.name for page in chosen] == ["02-naive-kernel", "summary"]


def test_an_unknown_chapter_lists_the_known_ones(course):
    with pytest.raises(UsageError, match="no chapter '9'.*01-cpu-baseline"):
        Book.read(course.root).choose(["9"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_toc.yml", "root: ["),
        ("_toc.yml", ""),
        ("_toc.yml", "format: jb-book"),
        ("_toc.yml", "root: ../elsewhere"),
        ("_toc.yml", "root: book/index\nchapters: [glob: book/*]"),
        ("_config.yml", "execute: {timeout: soon}"),
    ],
)
def test_bad_settings_are_named(course, name, text):
    (course.root / name).write_text(text)
    with pytest.raises(BadFileError, match=name):
        Book.read(course.root)


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"{}", b"\xff\xd8", b'{"nbformat": 99}', b'{"nbformat": 4, "cells": [{}]}'],
)
def test_a_damaged_notebook_is_named(course, content):
    page = Book.read(course.root).pages[2]
    page.executed.parent.mkdir(parents=True)
    for path in (page.source, page.executed):
        path.write_bytes(content)
    with pytest.raises(BadFileError, match="02-naive-kernel.ipynb"):
        read_source(page.source)
    with pytest.raises(BadFileError, match="executed copy.*02-naive-kernel.ipynb"):
        executed.load(page)


def test_outputs_saved_by_an_editor_are_ignored(course):
    path = course.source("02-naive-kernel")
    saved = '"outputs": [{"output_type": "stream", "name": "stdout", "text": "stale"}]'
    path.write_text(path.read_text().replace('"outputs": []', saved))
    assert "stale" in path.read_text()
    assert read_source(path).cells[1].outputs == []


def test_copying_the_course_overwrites_nothing(course, tmp_path, contents_of):
    (tmp_path / "book").mkdir()
    (tmp_path / "book" / "summary.ipynb").write_text("mine")
    (course.root / "course.toml").touch()
    copy_course(course.root, tmp_path)
    assert contents_of(tmp_path) == contents_of(course.root) | {"book/summary.ipynb": b"mine"}
