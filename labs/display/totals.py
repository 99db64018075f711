"""A trace's totals and timeline, and the resources that the compiler gave each kernel."""

import re
from typing import Any

from gpulab import units
from gpulab.display.blocks import Block, Folded, Table, Text
from gpulab.display.timeline import timeline

MOST = 0.9
SHOWN_ROWS = 8  # beyond these and the 90% set, rows are folded away
LONG_NAME = 65  # characters; to_frame has the whole names
RESOURCES = (
    ("Threads a block", "threads", ","),
    ("Registers a thread", "registers", ""),
    ("Shared bytes a block", "shared", ","),
    ("Local bytes", "local", ","),
    ("Spilled bytes", "spills", ","),
    ("Blocks an SM", "blocks", ""),
    ("Occupancy", "occupancy", ".0%"),
    ("Limited by", "limit", ""),
)

Rows = list[dict[str, Any]]


def trace_blocks(title: str, activities: Rows, calls: Rows, timelines: Rows) -> list[Block]:
    kernels = with_shares([row for row in activities if row["kind"] == "kernel"])
    blocks: list[Block] = [Text(f"{title}: GPU activities", "heading"), *_totals(activities)]
    blocks += _ninety(activities, "GPU activity")
    if len(kernels) < len(activities):
        blocks += _ninety(kernels, "kernel")
    blocks += [
        Text("API calls, on the CPU", "heading"),
        *_totals(calls),
        *_ninety(calls, "API"),
    ]
    blocks += [Text("Timeline", "heading"), timeline(timelines, activities + calls)]
    return [*blocks, _busy(timelines)]


def with_shares(rows: Rows) -> Rows:
    """Adds each row's share and mean, and whether the fewest rows that reach 90% include it."""
    whole, before, shared = sum(row["total"] for row in rows), 0.0, []
    for row in sorted(rows, key=lambda row: -row["total"]):
        derived = {"share": row["total"] / whole, "mean": row["total"] / row["calls"]}
        shared.append(row | derived | {"in_90": before < MOST * whole})
        before += row["total"]
    return shared


def _name(row: dict[str, Any]) -> str:
    name = re.sub(r"(_f32(f32)?){2,}", "_f32", row["name"])  # to leave room for the tile's size
    name = re.sub(r"<.*", "<…>", name) if len(name) > LONG_NAME else name
    return name if len(name) <= LONG_NAME else f"{name[: LONG_NAME - 1]}…"


def _totals(rows: Rows) -> list[Block]:
    def table(part: Rows) -> Table:
        cells = [
            [_name(row), f"{row['share']:.1%}", units.duration(row["total"]), f"{row['calls']:,}"]
            + [units.duration(row[column]) for column in ("mean", "min", "max")]
            for row in part
        ]
        return Table(("Name", "Share", "Total", "Calls", "Mean", "Min", "Max"), cells)

    shown = max(SHOWN_ROWS, sum(row["in_90"] for row in rows))
    rest = [Folded(f"{len(rows) - shown} more", table(rows[shown:]))] if rows[shown:] else []
    return [table(rows[:shown]), *rest]


def _ninety(rows: Rows, what: str) -> list[Block]:
    chosen = [row for row in rows if row["in_90"]]
    if len(rows) < 2:
        return []
    share = sum(row["share"] for row in chosen)
    names = units.listing([_name(row) for row in chosen])
    return [
        Text(f"The 90% set of {what} time: {names} ({len(chosen)} of {len(rows)}; {share:.1%}).")
    ]


def _busy(timelines: list[dict[str, Any]]) -> Text:
    shares = [
        f"{units.duration(t['busy'])} of {units.duration(t['span'])} ({t['busy'] / t['span']:.0%})"
        + f" in {t['label']}" * (len(timelines) > 1)
        for t in timelines
    ]
    return Text(
        f"From the first API call to the last, the GPU is busy for {units.listing(shares)}. "
        "Tracing slows every call a little."
    )


def resource_blocks(rows: Rows) -> list[Block]:
    if not rows:
        return []
    # A column for each kernel: there are few of them, and a row for each would not fit the page.
    cells = [[name, *(format(row[key], form) for row in rows)] for name, key, form in RESOURCES]
    header = ["", *(f"{row['kernel']}, {row['case']}" for row in rows)]
    return [Text("Resources", "heading"), Table(header, cells)]
