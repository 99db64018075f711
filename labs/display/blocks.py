"""The pieces that results are shown with. Each reads as HTML in a notebook and as plain text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Every output carries its style, since notebooks are also opened outside the book.
STYLE = " ".join(Path(__file__).with_name("style.css").read_text().split())
NUMBER_AT_END = re.compile(r" (?=\d$)")  # keeps "layer 1" on one line
SMALL_NUMBER = re.compile(r"\b[\d.]+e-\d+")  # which a browser would break at its hyphen
LONG_CELL = 32  # characters; a longer table cell may wrap


class Block(ABC):
    @abstractmethod
    def html(self) -> str: ...

    @abstractmethod
    def text(self) -> str: ...


@dataclass
class Text(Block):
    words: str
    style: Literal["", "heading", "good", "bad", "note", "small"] = ""

    def html(self) -> str:
        words = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(self.words))
        words = SMALL_NUMBER.sub(r'<span style="white-space:nowrap">\g<0></span>', words)
        return f'<p class="{self.style}">{words}</p>'

    def text(self) -> str:
        return f"\n{self.words}" if self.style == "heading" else self.words


@dataclass
class Verbatim(Block):
    words: str

    def html(self) -> str:
        return f"<pre>{escape(self.words)}</pre>"

    def text(self) -> str:
        return self.words


@dataclass
class Table(Block):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Sequence[int] = (0,)  # the columns that are aligned left

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "".join(
                f'<{tag} class="{"words" * (i in self.words)}{" long" * (len(cell) > LONG_CELL)}">'
                f"{NUMBER_AT_END.sub('&nbsp;', escape(cell))}</{tag}>"
                for i, cell in enumerate(cells)
            )

        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self.rows)
        table = (
            f"<table><thead><tr>{row('th', self.header)}</tr></thead><tbody>{body}</tbody></table>"
        )
        return f'<div class="scroll" tabindex="0">{table}</div>'

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join(
                cell.ljust(widths[i]) if i in self.words else cell.rjust(widths[i])
                for i, cell in enumerate(line)
            ).rstrip()
            for line in lines
        )


@dataclass
class Plot(Block):
    """Drawn only when shown as HTML. `alt` says what it shows, to those who cannot see it."""

    draw: Callable[[], "Figure"]
    alt: str
    as_text: str = ""

    def html(self) -> str:
        from gpulab.display.canvas import to_svg

        return f'<div class="scroll" tabindex="0">{to_svg(self.draw, self.alt)}</div>'

    def text(self) -> str:
        return self.as_text


@dataclass
class Folded(Block):
    summary: str
    inside: Block

    def html(self) -> str:
        return f"<details><summary>{escape(self.summary)}</summary>{self.inside.html()}</details>"

    def text(self) -> str:
        return self.inside.text()


class Shown(ABC):
    """Anything that a cell can end with."""

    @abstractmethod
    def _blocks(self) -> list[Block]: ...

    def _repr_html_(self) -> str:
        body = "".join(block.html() for block in self._blocks())
        # The two ignore classes stop JupyterLab from reading $ in a message as mathematics.
        classes = "gpulab tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><style>{STYLE}</style>{body}</div>'

    def __repr__(self) -> str:
        return "\n".join(filter(None, (block.text() for block in self._blocks())))


class Page(Shown):
    def __init__(self, *blocks: Block) -> None:
        self._content = list(blocks)

    def _blocks(self) -> list[Block]:
        return self._content
