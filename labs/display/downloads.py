"""Files that a page carries inside itself, so that they can be saved with no server."""

import base64
import json
from dataclasses import dataclass
from html import escape
from typing import Any

from gpulab import units
from gpulab.display.blocks import Block

LANES = {"api": "API calls (CPU)", "copy": "Copies (GPU)", "kernel": "Kernels (GPU)"}


@dataclass
class Download(Block):
    name: str
    content: bytes
    purpose: str

    def html(self) -> str:
        data = f"data:application/octet-stream;base64,{base64.b64encode(self.content).decode()}"
        link = f'<a download="{escape(self.name)}" href="{data}">{escape(self.name)}</a>'
        return f"<p>Download {link} ({units.size(len(self.content))}), {escape(self.purpose)}.</p>"

    def text(self) -> str:
        return ""


def perfetto_trace(timelines: list[dict[str, Any]]) -> bytes:
    """In Chrome's JSON format, with a process for each timeline and its close-up."""
    panels = [
        (timeline["label"] + suffix, timeline[key])
        for timeline in timelines
        for key, suffix in (("bars", ""), ("close_up", ", close up"))
        if key in timeline
    ]
    events = [event for n, panel in enumerate(panels, start=1) for event in _events(n, *panel)]
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": events}).encode()


def _events(process: int, label: str, bars: list[list[Any]]) -> list[dict[str, Any]]:
    events = [{"ph": "M", "name": "process_name", "pid": process, "args": {"name": label}}]
    # The viewer drops a bar that partly overlaps another on its track, so each takes a free one.
    free_from: dict[tuple[str, int], int] = {}
    for kind, name, start, end, calls in sorted(bars, key=lambda bar: bar[2]):
        track = next((kind, n) for n in range(len(bars)) if free_from.get((kind, n), 0) <= start)
        is_new, free_from[track] = track not in free_from, end
        where = {"pid": process, "tid": 1000 * process + list(free_from).index(track)}
        if is_new:
            events.append(
                {"ph": "M", "name": "thread_name", **where, "args": {"name": LANES[kind]}}
            )
        shown = name if calls == 1 else f"{name} ({calls:,} calls, joined)"
        times = {"ts": start / 1e3, "dur": (end - start) / 1e3}  # in microseconds
        events.append(
            {"ph": "X", "name": shown, "cat": kind, **where, **times, "args": {"calls": calls}}
        )
    return events
