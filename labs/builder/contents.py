"""The pages of a book, as `_toc.yml` lists them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gpulab.errors import BadFileError, UsageError

DEFAULT_CELL_SECONDS = 1800


@dataclass(frozen=True)
class Page:
    root: Path
    path: Path  # relative to the root, with its suffix

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def source(self) -> Path:
        return self.root / self.path

    @property
    def executed(self) -> Path:
        return self.root / "_build" / "executed" / self.path

    @property
    def is_notebook(self) -> bool:
        return self.path.suffix == ".ipynb"

    def answers_to(self, word: str) -> bool:
        """Whether `word` is this page's number, its name with or without it, or its path."""
        number, _, title = self.name.partition("-")
        if not number.isdecimal():
            return Path(word).stem == self.name
        if word.isdecimal():
            return int(word) == int(number)
        return Path(word).stem in (self.name, title)


@dataclass(frozen=True)
class Book:
    root: Path
    pages: tuple[Page, ...]
    cell_seconds: int

    @classmethod
    def read(cls, root: Path) -> "Book":
        contents = _read_settings(root / "_toc.yml")
        if "root" not in contents:
            raise BadFileError(f"{root / '_toc.yml'} has no `root:` line to name the front page.")
        pages = tuple(_find_page(root, entry) for entry in _entries(contents))
        return cls(root, pages, _cell_seconds(root / "_config.yml"))

    @property
    def build_folder(self) -> Path:
        return self.root / "_build"

    @property
    def chapters(self) -> list[Page]:
        return [page for page in self.pages if page.is_notebook]

    def choose(self, words: Sequence[str]) -> list[Page]:
        """The chapters that `words` name, in the book's order. No words mean all of them."""
        for word in words:
            if not any(page.answers_to(word) for page in self.chapters):
                names = ", ".join(page.name for page in self.chapters)
                raise UsageError(f"There is no chapter {word!r}. Give a number or one of: {names}.")
        return [page for page in self.chapters if not words or any(map(page.answers_to, words))]


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        raise BadFileError(
            f"{path} is missing. Run this in the course folder, or restore the file: "
            "`gpulab build` in an empty folder writes a fresh copy."
        ) from None
    except yaml.YAMLError as error:
        raise BadFileError(f"{path} is not valid YAML. Correct this:\n{error}") from None
    if not isinstance(settings, dict):
        raise BadFileError(f"{path} holds no `key: value` settings. Restore it from the course.")
    return settings


def _cell_seconds(path: Path) -> int:
    execute = _read_settings(path).get("execute") or {}
    seconds = execute.get("timeout", DEFAULT_CELL_SECONDS) if isinstance(execute, dict) else None
    if not isinstance(seconds, int):
        raise BadFileError(
            f"{path}: give `timeout:` under `execute:` as a whole number of seconds."
        )
    return seconds


def _entries(node: object) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _entries(child)
    elif isinstance(node, dict):
        if "glob" in node:
            raise BadFileError("_toc.yml has a `glob:` entry. List each page with `file:` instead.")
        yield from (str(node[key]) for key in ("root", "file") if key in node)
        yield from _entries(list(node.values()))


def _find_page(root: Path, entry: str) -> Page:
    path = Path(entry)
    if path.is_absolute() or ".." in path.parts:
        raise BadFileError(f"_toc.yml lists {entry}, which is outside {root}. Move the page in.")
    if path.suffix not in (".ipynb", ".md"):
        # A page that is missing altogether counts as a notebook, and so as a failing chapter.
        path = Path(f"{entry}.md" if (root / f"{entry}.md").is_file() else f"{entry}.ipynb")
    return Page(root, path)
