"""The result of `gpulab.check`."""

from typing import Any

from gpulab import units
from gpulab.display.blocks import Block, Folded, Table, Text
from gpulab.display.result import Result


class Check(Result):
    def _rows(self) -> list[dict[str, Any]]:
        cases = self._outcome.result.get("cases", [])
        return [{"case": case["description"], "error": case["error"]} for case in cases]

    def _figures(self) -> list[Block]:
        rows = self._rows()
        verdict = (
            f"{self._outcome.request.subject.title}: passed {units.count(len(rows), 'case')}. The "
            f"largest relative error against float64 is {max(row['error'] for row in rows):.1e}."
        )
        table = Table(("Case", "Relative error"), [(r["case"], f"{r['error']:.1e}") for r in rows])
        return [Text(verdict, "good"), Folded("The cases", table)]
