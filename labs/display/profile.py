"""The result of `gpulab.profile`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpulab.display.blocks import Block, Text
from gpulab.display.counters import Counters
from gpulab.display.counts import count_blocks
from gpulab.display.downloads import Download, perfetto_trace
from gpulab.display.result import Result, failure, footnotes, frame, provenance, why_not
from gpulab.display.totals import Rows, resource_blocks, trace_blocks, with_shares
from gpulab.errors import UsageError
from gpulab.files import write_atomically
from gpulab.measure.outcome import Outcome
from gpulab.store.folder import attachment

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("activities", "api_calls", "resources", "counters", "lines")


class Profile(Result):
    """A trace, with Nsight Compute's `counters` or, in their place, the emulator's `counts`."""

    def __init__(
        self, outcome: Outcome, counters: Outcome | None = None, counts: Outcome | None = None
    ) -> None:
        super().__init__(outcome)
        self._counters, self._counts = counters, counts
        # A whole program's launches are mostly not the solution's.
        timelines = outcome.result.get("timelines", []) if counters and outcome.passed else []
        self._hardware = Counters(
            counters.result if counters and counters.passed else {}, timelines
        )

    def to_frame(self, table: str = "activities") -> "pd.DataFrame":
        """One of "activities", "api_calls", "resources", "counters" and "lines".

        Figures are in seconds, bytes, and shares from 0 to 1. Lines are numbered as they are shown.
        """
        if table not in TABLES:
            raise UsageError(f"A profile has no table {table!r}; it has {', '.join(TABLES)}.")
        return frame(self._table(table))

    def _rows(self) -> Rows:
        return self._table("activities")

    def _table(self, name: str) -> Rows:
        if name in ("counters", "lines"):
            return self._hardware.line_rows() if name == "lines" else self._hardware.kernel_rows()
        rows: Rows = self._outcome.result.get(name, [])
        return rows if name == "resources" else with_shares(rows)

    def _json(self) -> dict[str, Any]:
        report = super()._json()
        report["notes"] += filter(None, [self._why_no_counters()])
        return report | {
            **{name: self._table(name) for name in TABLES},
            "timelines": self._outcome.result.get("timelines", []),
            "verdicts": self._hardware.verdict_rows(),
            "counters_origin": self._counters and self._counters.origin,
            "counts": self._counts.result if self._counts and self._counts.passed else None,
        }

    def _save(self, folder: Path) -> list[Path]:
        """Writes the files that the page offers, and returns their paths."""
        paths = []
        for download in self._downloads():
            paths.append(folder / download.name)
            try:
                write_atomically(paths[-1], download.content)
            except OSError as error:
                raise UsageError(f"Cannot write {paths[-1]}: {error.strerror}.") from None
        return paths

    def _blocks(self) -> list[Block]:
        outcome, resources = self._outcome, resource_blocks(self._table("resources"))
        if self.findings:
            return super()._blocks() + resources
        blocks = self._figures() if self.passed else failure(outcome) + self._explanation()
        # The compiler's figures need no GPU.
        blocks += resources + self._offers() + footnotes([outcome])
        counted = provenance(self._counters) if self._counters and self._hardware.kernels else ""
        if counted not in ("", provenance(outcome)):
            blocks.append(Text(f"The counters: {counted[0].lower()}{counted[1:]}", "small"))
        return blocks

    def _figures(self) -> list[Block]:
        request, timelines = self._outcome.request, self._outcome.result["timelines"]
        title = ", ".join(filter(None, [request.subject.title, request.detail]))
        trace = trace_blocks(title, self._table("activities"), self._table("api_calls"), timelines)
        return self._explanation() + trace

    def _explanation(self) -> list[Block]:
        """The verdicts, and then the counters or what stands in for them."""
        blocks = self._hardware.verdict_blocks()
        if blocks:
            blocks.insert(0, Text(f"{self._outcome.request.subject.title}: verdict", "heading"))
        if self._counters and self._hardware.kernels:
            batch = f", in a run of {detail}" if (detail := self._counters.request.detail) else ""
            heading = Text(f"Hardware counters: one launch of each kernel{batch}", "heading")
            return [*blocks, heading, *self._hardware.blocks()]
        if why := self._why_no_counters():
            blocks.append(Text(why, "note"))
        if self._counts and self._counts.findings:
            lead = Text("No counts either: the emulator found a fault.", "note")
            return [*blocks, lead, *failure(self._counts)[1:]]
        if self._counts and not self._counts.passed:
            return [*blocks, Text(f"No counts either. {why_not(self._counts)}", "note")]
        return blocks + (count_blocks(self._counts) if self._counts else [])

    def _why_no_counters(self) -> str:
        if not self._counters or self._counters.passed or self.findings:
            return ""
        reason = why_not(self._counters).partition("\n")[0]
        # With no GPU, the trace has just said the same.
        return "" if reason == self._outcome.reason else f"No hardware counters. {reason}"

    def _downloads(self) -> list[Download]:
        request = self._outcome.request
        words = f"{request.subject.title} {request.detail.replace(',', '')}"
        name = "-".join(re.findall(r"\w+", words.lower()))
        files = []
        if report := self._report():
            files.append(Download(f"{name}.ncu-rep", report, "to open in Nsight Compute"))
        if self.passed:
            trace = perfetto_trace(self._outcome.result["timelines"])
            files.append(Download(f"{name}.trace.json", trace, "the timeline, for Perfetto"))
        return files

    def _report(self) -> bytes | None:
        counters = self._counters
        if not counters or not counters.record:
            return None
        return attachment(counters.record, counters.file, ".ncu-rep")

    def _offers(self) -> list[Block]:
        blocks: list[Block] = [*self._downloads()]
        if self._counters and self._hardware.kernels and not self._report():
            shipped = self._counters.origin == "shipped"
            why = "gpulab's recordings carry none" if shipped else "none is beside the measurement"
            blocks.append(Text(f"There is no .ncu-rep: {why}. A GPU run makes one.", "small"))
        return blocks
