"""The reader's source, with figures and heat in the margin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

from gpulab.display.blocks import Block, Table
from gpulab.plan.model import Source
from gpulab.toolchain.diagnostics import shown_line

CONTEXT = 1  # lines shown on each side of one that has figures
LONG_GAP = 4  # a stretch of this many other lines is folded
BAR = 4  # characters of full heat, in text


@dataclass
class SourceView(Block):
    """`cells` and `heat` are keyed by the line in the source's text, counting from 1."""

    source: Source
    columns: Sequence[str]  # short headings of the margin's columns
    cells: Mapping[int, Sequence[str]]  # "" for nothing
    heat: Mapping[int, float]  # 0 to 1

    def html(self) -> str:
        if not (parts := self._parts()):
            return ""
        headings = "".join(f"<th>{escape(column)}</th>" for column in self.columns)
        head = f'<tr>{headings}<th>Line</th><th class="words">{escape(self._title)}</th></tr>'
        body = "".join(
            self._gap_html(part) if isinstance(part, range) else self._line_html(part)
            for part in parts
        )
        return f'<table class="source"><thead>{head}</thead><tbody>{body}</tbody></table>'

    def text(self) -> str:
        rows = [
            ["", *self._blank, "", f"... {self._gap(part)}"]
            if isinstance(part, range)
            else [
                "#" * round(BAR * self._heat(part)),
                *self.cells.get(part, self._blank),
                str(shown_line(self.source, part)),
                self._lines[part - 1],
            ]
            for part in self._parts()
        ]
        # Headings take two rows, to leave a terminal's width to the code.
        halves = [column.rpartition(" ") for column in self.columns]
        upper = ["", *(first for first, _, _ in halves), "", ""]
        lower = ["", *(last for _, _, last in halves), "Line", self._title]
        return Table(upper, [lower, *rows], words=(0, len(lower) - 1)).text() if rows else ""

    @property
    def _lines(self) -> list[str]:
        return [line.expandtabs(4).rstrip() for line in self.source.text.rstrip().split("\n")]

    @property
    def _title(self) -> str:
        return self.source.cell or "Source"

    @property
    def _blank(self) -> list[str]:
        return [""] * len(self.columns)

    def _heat(self, line: int) -> float:
        return min(max(self.heat.get(line, 0.0), 0.0), 1.0)

    def _parts(self) -> list[int | range]:
        """The lines to show, and between them the stretches to fold."""
        lines = range(1, len(self._lines) + 1)
        marked = [line for line in self.cells if line in lines]
        near = {line + step for line in marked for step in range(-CONTEXT, CONTEXT + 1)}
        near &= set(lines)
        if not near:
            return []
        parts: list[int | range] = []
        for wanted, group in groupby(range(min(near), max(near) + 1), near.__contains__):
            run = list(group)
            parts += run if wanted or len(run) < LONG_GAP else [range(run[0], run[-1] + 1)]
        return parts

    def _gap(self, gap: range) -> str:
        first, last = (shown_line(self.source, line) for line in (gap[0], gap[-1]))
        return f"lines {first} to {last} have no figures"

    def _gap_html(self, gap: range) -> str:
        margin = "<td></td>" * len(self.columns) + '<td class="number">⋮</td>'
        return f'<tr class="gap">{margin}<td class="code">{self._gap(gap)}</td></tr>'

    def _line_html(self, line: int) -> str:
        # On a narrow screen the figures go under their line, and each needs its own label.
        figures = "".join(
            f'<td data-label="{escape(column)}">{escape(cell)}</td>' if cell else "<td></td>"
            for column, cell in zip(self.columns, self.cells.get(line, self._blank), strict=True)
        )
        text = self._lines[line - 1]
        code = text.lstrip()
        return (
            f'<tr style="--heat:{self._heat(line):.2f};--indent:{len(text) - len(code)}">{figures}'
            f'<td class="number">{shown_line(self.source, line)}</td>'
            f'<td class="code">{escape(code)}</td></tr>'
        )
