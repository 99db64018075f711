"""The result of `gpulab.check`."""

from typing import Any

from gpulab import units
from gpulab.catalog.judged import Judged
from gpulab.display.blocks import Block, Folded, Table, Text
from gpulab.display.result import Result


class Check(Result):
    def _rows(self) -> list[dict[str, Any]]:
        cases = self._outcome.result.get("cases", [])
        return [{"case": case["description"], "error": case["error"]} for case in cases]

    def _figures(self) -> list[Block]:
        rows = self._rows()
        outcome = self._outcome
        where = " on the emulator" * (outcome.origin == "emulated")
        is_judged = isinstance(outcome.request.subject.lab.checks[0], Judged)
        against = "" if is_judged else " against float64"
        verdict = (
            f"{outcome.request.subject.title}: passed {units.count(len(rows), 'case')}{where}."
        )
        if (error := max(row["error"] for row in rows)) or not is_judged:
            verdict += f" The largest relative error{against} is {error:.1e}."
        watchers = [
            "the emulator" if other.request.emulated else "compute-sanitizer"
            for other in outcome.passes
            if other.passed
        ]
        if watchers:
            which = "" if where else " in the small cases"
            verdict += f" Watching every access{which}, {units.listing(watchers)} found no fault."
        table = Table(("Case", "Relative error"), [(r["case"], f"{r['error']:.1e}") for r in rows])
        blocks: list[Block] = [Text(verdict, "good"), Folded("The cases", table)]
        return blocks + [Text("It has not yet run on a GPU, or at full size.", "small")] * bool(
            where
        )
