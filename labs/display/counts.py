"""The result of `gpulab.count`: what the emulator counted, line by line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display.blocks import Block, Folded, Table, Text
from gpulab.display.result import Result, frame
from gpulab.display.source_view import SourceView
from gpulab.display.warp import cost_in_words, warp_blocks
from gpulab.errors import UsageError
from gpulab.measure.outcome import Outcome
from gpulab.plan.model import Source
from gpulab.toolchain.diagnostics import shown_line

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("accesses", "lines")
STRIDED = 2  # times the fewest sectors possible
COLUMNS = ("Runs", "Active lanes", "Splits", "Sectors /request", "Passes /request")
AS_WRITTEN = Text(
    "These are the emulator's counts of the code as written, not times. The compiler may merge "
    "loads, so a GPU can make fewer requests."
)
KEY = Text(
    "Runs, and the bar: how often a warp executes the line. Active lanes: how many of its 32 "
    "threads take part. Splits: how often they then go different ways. A request is one load or "
    "store by a warp. Its cost is in 32-byte sectors for global memory, and in passes through the "
    "banks for shared memory, where more than the ideal is a conflict. "
    "Ideal: its cost if the same bytes lay side by side.",
    "small",
)

Row = dict[str, Any]


class Counts(Result):
    def __init__(self, outcome: Outcome, line: int | None = None) -> None:
        super().__init__(outcome)
        self._kernels, self._line = _kernels(outcome), line
        lines = sorted({row["line"] for row in self._table("accesses")})
        if self.passed and line is not None and line not in lines:
            choices = units.listing([str(number) for number in lines]) or "none"
            raise UsageError(
                f"Line {line!r} made no request to global, shared or constant memory, so there is "
                f"no warp to draw. Lines that did: {choices}."
            )

    def to_frame(self, table: str = "accesses") -> "pd.DataFrame":
        """One of "accesses" and "lines". Lines are numbered as they are shown."""
        if table not in TABLES:
            raise UsageError(f"Counts have no table {table!r}; they have {', '.join(TABLES)}.")
        return frame(self._rows() if table == "accesses" else self._table(table))

    def _rows(self) -> list[Row]:
        return [{k: v for k, v in row.items() if k != "warp"} for row in self._table("accesses")]

    def _table(self, name: str) -> list[Row]:
        return [row for kernel in self._kernels for row in kernel.rows(name)]

    def _json(self) -> dict[str, Any]:
        return super()._json() | {name: self._table(name) for name in TABLES}

    def _figures(self) -> list[Block]:
        if (line := self._line) is None:
            return _page(self._outcome, self._kernels, lambda k: k.counts() + k.drawings())
        kernels = [kernel for kernel in self._kernels if kernel.accesses_of(line)]
        return _page(self._outcome, kernels, lambda kernel: kernel.one_line(line))


def count_blocks(outcome: Outcome) -> list[Block]:
    """The counts without the drawings, for another result to show; nothing if there are none."""
    return _page(outcome, _kernels(outcome), _Kernel.counts) if outcome.passed else []


@dataclass
class _Kernel:
    """One kernel's counts in one case."""

    data: Row
    source: Source

    def rows(self, table: str) -> list[Row]:
        names = {key: self.data[key] for key in ("case", "kernel")}
        rows = [names | row | {"line": self._shown(row)} for row in self.data[table]]
        for row in rows if table == "accesses" else []:
            row["lanes"] /= row["requests"]  # a mean, as it is for lines
            row["cost_per_request"] = row["cost"] / row["requests"]
        return sorted(rows, key=lambda row: row["line"])

    def accesses_of(self, line: int) -> list[Row]:
        return [row for row in self.rows("accesses") if row["line"] == line]

    def counts(self) -> list[Block]:
        sentences = [self._splits(), *self._global(), *self._queues()]
        view = self._view(self.data["lines"])
        return [*map(Text, sentences), view, *_access_table(self.rows("accesses"))]

    def drawings(self) -> list[Block]:
        chosen = self._worst("global") + self._strided_store() + self._worst("shared")
        return _drawings(chosen + [row for row in self._worst("constant") if _waste(row)])

    def one_line(self, line: int) -> list[Block]:
        view = self._view([row for row in self.data["lines"] if self._shown(row) == line])
        return [view, *_access_table(self.accesses_of(line)), *_drawings(self.accesses_of(line))]

    def _shown(self, row: Row) -> int:
        return shown_line(self.source, row["line"])

    def _worst(self, space: str) -> list[Row]:
        """The access with most waste, else with most requests, if there is any."""
        rows = [row for row in self.rows("accesses") if row["space"] == space]
        return sorted(rows, key=lambda row: (_waste(row), row["requests"], row["cost"]))[-1:]

    def _strided_store(self) -> list[Row]:
        """Stores are few beside a loop's loads, and would seldom be the worst."""
        stores = [
            row
            for row in self.rows("accesses")
            if row["space"] == "global"
            and row["operation"] != "load"
            and row["cost"] >= STRIDED * row["least"]
        ]
        return [row for row in sorted(stores, key=_waste)[-1:] if row not in self._worst("global")]

    def _splits(self) -> str:
        rows = [row for row in self.rows("lines") if row["splits"]]
        if not rows:
            return "No line splits a warp."
        row = max(rows, key=lambda row: row["splits"])
        return (
            f"Line {row['line']} splits warps{' most often' * (len(rows) > 1)}: at "
            f"{row['splits']:,} of its {row['branches']:,} branches "
            f"({row['splits'] / row['branches']:.1%})."
        )

    def _global(self) -> list[str]:
        return [
            f"{_name(row)} wastes most sectors: {_against_ideal(row)}."
            if _waste(row)
            else "No global access wastes a sector."
            for row in self._worst("global")
        ] + [f"{_name(row)} is scattered: {_against_ideal(row)}." for row in self._strided_store()]

    def _queues(self) -> list[str]:
        return [
            f"{_name(row)} has the worst bank conflicts: {_against_ideal(row)}."
            if _waste(row)
            else "Shared memory has no bank conflicts."
            for row in self._worst("shared")
        ] + [
            f"{_name(row)} asks constant memory for one address after another: "
            f"{_against_ideal(row)}."
            for row in self._worst("constant")
            if _waste(row)
        ]

    def _view(self, lines: list[Row]) -> SourceView:
        def mean_cost(line: int, space: str) -> str:
            rows = [a for a in self.data["accesses"] if (a["line"], a["space"]) == (line, space)]
            requests = sum(row["requests"] for row in rows)
            return f"{sum(row['cost'] for row in rows) / requests:.1f}" if requests else ""

        cells = {
            row["line"]: [f"{row['runs']:,}", f"{row['lanes']:.1f}"]
            + [f"{row['splits']:,}" if row["splits"] else ""]
            + [mean_cost(row["line"], space) for space in ("global", "shared")]
            for row in lines
        }
        used = [i for i in range(len(COLUMNS)) if any(row[i] for row in cells.values())]
        most = max((row["runs"] for row in self.data["lines"]), default=1)
        return SourceView(
            self.source,
            [COLUMNS[i] for i in used],
            {line: [row[i] for i in used] for line, row in cells.items()},
            {row["line"]: row["runs"] / most for row in lines},
        )


@dataclass
class _Aside(Block):
    """A case to unfold. A terminal cannot fold, so it gets only the words and the tables."""

    blocks: list[Block]

    def html(self) -> str:
        return "".join(block.html() for block in self.blocks)

    def text(self) -> str:
        return "\n".join(b.text() for b in self.blocks if not isinstance(b, SourceView))


def _kernels(outcome: Outcome) -> list[_Kernel]:
    sources = [Source.from_json(source) for source in outcome.result.get("sources", [])]
    return [_Kernel(data, sources[data["source"]]) for data in outcome.result.get("kernels", [])]


def _page(
    outcome: Outcome, kernels: list[_Kernel], show: Callable[[_Kernel], list[Block]]
) -> list[Block]:
    """The last case open, and the others folded."""
    title = outcome.request.subject.title
    if not kernels:
        return [Text(f"{title}: no CUDA kernel was launched, so nothing was counted.", "note")]
    cases: dict[str, list[Block]] = {}
    for kernel in kernels:
        data = kernel.data
        shape = " × ".join(map(str, data["block"])).removesuffix(" × 1").removesuffix(" × 1")
        launches = f", {data['launches']:,} launches" * (data["launches"] > 1)
        name = ", ".join(dict.fromkeys([data["kernel"], data["case"]]))
        heading = Text(f"{name}: blocks of {shape}{launches}", "heading")
        case = data["description"]
        case = case if data["case"] in case else f"{data['case']}: {case}".removesuffix(": ")
        cases.setdefault(case, []).extend([heading, *show(kernel)])
    *others, last = cases
    folded = [Folded(f"Also counted, {case}", _Aside(cases[case])) for case in others]
    return [Text(f"{title}, {last}", "heading"), AS_WRITTEN, *cases[last], KEY, *folded]


def _waste(row: Row) -> int:
    return int(row["cost"] - row["least"])


def _name(row: Row) -> str:
    return f"Line {row['line']}'s {row['operation']} of `{row['array']}`"


def _each(row: Row, total: str) -> str:
    return cost_in_words(row["space"], row[total] / row["requests"])


def _against_ideal(row: Row) -> str:
    ideal = f"where {_each(row, 'least').split()[0]} would do ({_waste(row):,} extra in all)"
    return f"{_each(row, 'cost')} a request, {ideal}"


def _access_table(rows: list[Row]) -> list[Block]:
    header = ("Line", "Array", "Access", "Bytes", "Requests", "Active lanes", "Cost", "Ideal")
    cells = [
        [str(row["line"]), row["array"], f"{row['space']} {row['operation']}", str(row["bytes"])]
        + [f"{row['requests']:,}", f"{row['lanes']:.1f}", _each(row, "cost"), _each(row, "least")]
        for row in rows
    ]
    return [Table(header, cells, words=(1, 2))] if rows else []


def _drawings(rows: list[Row]) -> list[Block]:
    return [block for row in rows for block in warp_blocks(row)]
