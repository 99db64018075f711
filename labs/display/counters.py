"""A counters measurement, as verdicts, a table, and the source with heat in its margin."""

import re
from dataclasses import asdict
from typing import Any

from gpulab import units
from gpulab.display.blocks import Block, Folded, Table, Text
from gpulab.display.source_view import SourceView
from gpulab.display.stalls import state_in_words
from gpulab.display.verdict import Kernel, Pace, Verdict, launch_verdict, shares, verdict
from gpulab.plan.model import Source
from gpulab.toolchain.diagnostics import shown_line

UNITS = {"compute": "Compute", "l1": "L1 and shared memory", "l2": "L2", "dram": "DRAM"}
STALLS_SHOWN, LEAST_SHOWN = 3, 0.005
FEW_SAMPLES = 200
SLIGHT = 0.05  # of a case's time: no advice on such a kernel could be worth taking
COLUMNS = {
    "Time": ("samples_share", "{:.0%}"),
    "Active lanes": ("active_lanes", "{:.1f}"),
    "Sectors /request": ("sectors_per_request", "{:.1f}"),
    "Passes /ideal": ("passes_per_ideal", "{:.1f}"),
}
KEY = (
    "Time, and the bar: how often a sampled warp was at the line. A wait for a load shows at the "
    "line that first uses the value, and a wait at a barrier at the line after it. Active lanes: "
    "of 32; a short `if` that compiles to no branch leaves all of them active. Sectors: 32 bytes "
    "of global memory; ≥ marks a line where such an `if` may switch whole warps off, which still "
    "count as requests. Passes: through shared memory's banks, over all the line's accesses; more "
    f"than 1.0 means conflicts. Lines with under {LEAST_SHOWN:.1%} of the time and no access are "
    "left blank."
)

Row = dict[str, Any]


class Counters:
    """`result` is empty if there are no counters. The trace's timelines may still give verdicts."""

    def __init__(self, result: dict[str, Any], timelines: list[Row]) -> None:
        self.kernels: list[Kernel] = result.get("kernels", [])
        self._sources = [Source.from_json(source) for source in result.get("sources", [])]
        self._paces = {timeline["label"]: Pace.of(timeline) for timeline in timelines}

    def _source(self, kernel: Kernel) -> Source:
        source: Source = self._sources[kernel["source"]]
        return source

    def _verdicts(self) -> list[tuple[str, list[str], Verdict]]:
        """Each with its case and its kernels: launches bound all of a case's kernels at once."""
        found = []
        for case in dict.fromkeys([*self._paces, *(kernel["case"] for kernel in self.kernels)]):
            kernels = [kernel for kernel in self.kernels if kernel["case"] == case]
            if case in self._paces and (whole := launch_verdict(self._paces[case], kernels)):
                found.append((case, [kernel["kernel"] for kernel in kernels], whole))
            else:
                found += [(case, [k["kernel"]], self._verdict(k, kernels)) for k in kernels]
        return found

    def _verdict(self, kernel: Kernel, of_its_case: list[Kernel]) -> Verdict:
        found = verdict(kernel, self._source(kernel))
        whole = sum(k["seconds"] * k["launches"] for k in of_its_case)
        share = kernel["seconds"] * kernel["launches"] / whole if whole else 1
        if share >= SLIGHT:
            return found
        return Verdict(found.bound, f"It takes only {share:.1%} of the kernels' time.", ())

    def verdict_rows(self) -> list[Row]:
        return [{"case": c, "kernels": names, **asdict(v)} for c, names, v in self._verdicts()]

    def verdict_blocks(self) -> list[Block]:
        blocks: list[Block] = []
        said: set[str] = set()
        for case, names, found in self._verdicts():
            who = f"In {case}, {units.listing([f'`{name}`' for name in names]) or 'the work'}"
            verb = "are" if len(names) > 1 else "is"
            advice = [hint for hint in found.advice if _gist(hint) not in said]
            said.update(map(_gist, advice))
            blocks.append(Text(f"{who} {verb} bound by {found.bound}. {found.evidence}", "note"))
            lead = "To try" if len(advice) == len(found.advice) else "As well as the above"
            blocks += [Text(f"{lead}: {' '.join(advice)}")] if advice else []
        return blocks

    def kernel_rows(self) -> list[Row]:
        bounds = {(c, name): v.bound for c, names, v in self._verdicts() for name in names}
        same = ("case", "kernel", "launches", "seconds", "occupancy", "possible_occupancy")
        return [
            {name: kernel[name] for name in same}
            | {"bound": bounds[kernel["case"], kernel["kernel"]], **shares(kernel)}
            | {"stalls": _stall_shares(kernel)}
            for kernel in self.kernels
        ]

    def line_rows(self) -> list[Row]:
        """Lines are numbered as they are shown."""
        return [
            {"case": kernel["case"], "kernel": kernel["kernel"]}
            | _derived(row, kernel)
            | {"line": shown_line(self._source(kernel), row["line"])}
            for kernel in self.kernels
            for row in kernel["lines"]
        ]

    def blocks(self) -> list[Block]:
        """The kernel that takes longest is shown line by line, and the others are folded."""
        first, *others = sorted(self.kernels, key=lambda k: -k["seconds"] * k["launches"])
        folded = [
            Folded(f"Line by line: {_name(kernel)}", _Aside([_stalls(kernel), self._view(kernel)]))
            for kernel in self.kernels
            if kernel in others
        ]
        heading = Text(f"Line by line: {_name(first)}", "heading")
        shown = [heading, _stalls(first), self._view(first), Text(KEY, "small")]
        return [self._table(), *shown, *folded]

    def _table(self) -> Table:
        rows = self.kernel_rows()
        named = dict(UNITS)
        named |= {"occupancy": "Achieved occupancy", "possible_occupancy": "Possible occupancy"}
        cells = [
            [_name(row), *(f"{row[key]:.0%}" if key in row else "" for key in named)]
            for row in rows
        ]
        return Table(["Share of peak", *named.values()], cells)

    def _view(self, kernel: Kernel) -> SourceView:
        rows = [_derived(row, kernel) for row in kernel["lines"]]
        rows = [r for r in rows if r["samples_share"] >= LEAST_SHOWN or r["sectors"] or r["passes"]]
        used = {h: c for h, c in COLUMNS.items() if any(row[c[0]] is not None for row in rows)}
        cells = {row["line"]: [_cell(row, *column) for column in used.values()] for row in rows}
        most = max((row["samples"] for row in rows), default=0) or 1
        heat = {row["line"]: row["samples"] / most for row in rows}
        return SourceView(self._source(kernel), list(used), cells, heat)


class _Aside(Block):
    """A kernel to unfold. A terminal cannot fold, so it gets only the first block."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks

    def html(self) -> str:
        return "".join(block.html() for block in self._blocks)

    def text(self) -> str:
        return self._blocks[0].text()


def _gist(hint: str) -> str:
    """Advice that differs only in its figures is given once."""
    return re.sub(r"\d+(\.\d|%)", "", hint)


def _cell(row: Row, key: str, form: str) -> str:
    if row[key] is None:
        return ""
    text = form.format(row[key])
    if text == "0%":
        return "<1%"
    return "≥" * bool(key == "sectors_per_request" and row["doubtful_requests"]) + text


def _name(kernel: Row) -> str:
    return f"{kernel['kernel']}, {kernel['case']}"


def _derived(row: Row, kernel: Kernel) -> Row:
    def ratio(top: str, bottom: str) -> float | None:
        return row[top] / row[bottom] if row[bottom] else None

    return {name: value for name, value in row.items() if name != "lanes"} | {
        "samples_share": row["samples"] / max(kernel["samples"], 1),
        "active_lanes": ratio("lanes", "instructions"),
        "sectors_per_request": ratio("sectors", "requests"),
        "passes_per_ideal": ratio("passes", "least_passes"),
        "conflicts": row["passes"] - row["least_passes"],
    }


def _stall_shares(kernel: Kernel) -> dict[str, float]:
    whole = sum(kernel["stalls"].values())
    by_share = sorted(kernel["stalls"].items(), key=lambda item: -item[1])
    return {state: samples / whole for state, samples in by_share}


def _stalls(kernel: Kernel) -> Text:
    who = f"In {kernel['case']}, the warps of `{kernel['kernel']}`"
    main = list(_stall_shares(kernel).items())[:STALLS_SHOWN]
    if not main:
        return Text(f"{who} ended too soon to be sampled.")
    states = "; ".join(f"{share:.0%} {state_in_words(state)}" for state, share in main)
    samples = units.count(kernel["samples"], "sample")
    rough = f" These shares are rough: the launch is so short that it gave only {samples}."
    return Text(f"{who} spend their time: {states}.{rough * (kernel['samples'] < FEW_SAMPLES)}")
