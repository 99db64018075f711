"""From thousands of trace records to a table and a timeline small enough to store."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

BARS = 400  # a timeline cannot show more than about this many side by side
CLOSE_UP = 6  # GPU activities at the start of a long timeline that are also kept one by one
BAR_NAME = 60  # characters
NANOSECOND = 1e-9


class Activity(NamedTuple):
    kind: str  # "kernel", "copy" or "api"
    name: str
    lane: int  # the stream, or the host thread
    start: int  # nanoseconds
    end: int


def summarise(sections: dict[str, list[Activity]]) -> dict[str, Any]:
    kept = {label: _outermost(records) for label, records in sections.items() if records}
    everything = [record for records in kept.values() for record in records]
    return {
        "activities": _totals([record for record in everything if record.kind != "api"]),
        "api_calls": _totals([record for record in everything if record.kind == "api"]),
        "timelines": [_timeline(label, records) for label, records in kept.items()],
    }


def short_name(name: str) -> str:
    """A kernel's name without its return type, namespaces and parameters."""
    name = name.replace("(anonymous namespace)::", "").removeprefix("void ")
    depth = 0
    for position, character in enumerate(name):
        depth += (character == "<") - (character == ">")
        if character == "(" and depth == 0:
            name = name[:position]
            break
    return re.sub(r"\b\w+::", "", name)


def _outermost(records: list[Activity]) -> list[Activity]:
    """In order of time, without the API calls made by other API calls: they would count twice."""
    busy_until: dict[int, int] = defaultdict(int)
    kept = []
    for record in sorted(records, key=lambda r: (r.start, -r.end)):
        if record.kind == "api":
            if record.end <= busy_until[record.lane]:
                continue
            busy_until[record.lane] = record.end
        kept.append(record)
    return kept


def _totals(records: list[Activity]) -> list[dict[str, Any]]:
    durations = defaultdict(list)
    for record in records:
        durations[record.kind, record.name].append(record.end - record.start)
    return [
        {"kind": kind, "name": short_name(name), "calls": len(times)}
        | {f.__name__.replace("sum", "total"): f(times) * NANOSECOND for f in (sum, min, max)}
        for (kind, name), times in sorted(durations.items(), key=lambda item: -sum(item[1]))
    ]


def _timeline(label: str, records: list[Activity]) -> dict[str, Any]:
    origin, end = records[0].start, max(record.end for record in records)
    on_gpu = [record for record in records if record.kind != "api"]
    timeline = {
        "label": label,
        "span": (end - origin) * NANOSECOND,
        "busy": _busy(on_gpu) * NANOSECOND,
        "bars": _bars(records, origin, gap=(end - origin) // BARS),
    }
    if len(on_gpu) > BARS:
        # From the middle, where the first launch's delay is over.
        shown = on_gpu[len(on_gpu) // 2 :][:CLOSE_UP]
        inside = [r for r in records if shown[0].start <= r.start and r.end <= shown[-1].end]
        timeline["close_up"] = _bars(inside, shown[0].start, gap=-1)
    return timeline


def _busy(records: list[Activity]) -> int:
    """The time in which at least one of them runs."""
    total = until = 0
    for record in records:
        total += max(0, record.end - max(record.start, until))
        until = max(until, record.end)
    return total


def _bars(records: list[Activity], origin: int, gap: int) -> list[list[Any]]:
    """[kind, name, start, end, calls], joining calls of one name across gaps too thin to see."""
    bars: list[list[Any]] = []
    latest: dict[str, list[Any]] = {}
    for record in records:
        start, end = record.start - origin, record.end - origin
        bar = latest.get(record.name)
        if bar and start - bar[3] <= gap and end - start <= gap:
            bar[3], bar[4] = max(bar[3], end), bar[4] + 1
        else:
            latest[record.name] = [record.kind, short_name(record.name)[:BAR_NAME], start, end, 1]
            bars.append(latest[record.name])
    return bars
