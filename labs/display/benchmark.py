"""The result of `gpulab.benchmark`."""

from collections.abc import Callable, Iterable
from typing import Any

from gpulab import units
from gpulab.catalog.labs import FULL_BATCH
from gpulab.display.blocks import Block, Table, Text
from gpulab.display.result import Result, why_not
from gpulab.measure import timing
from gpulab.measure.timing import Timing


class Benchmark(Result):
    @property
    def seconds(self) -> float | None:
        """The medians, summed over the layers; None if there is no passing measurement."""
        return timing.total(self._timings) if self._timings else None

    @property
    def _timings(self) -> list[Timing]:
        return timing.timings(self._outcome)

    @property
    def _title(self) -> str:
        return self._outcome.request.subject.title

    @property
    def _version(self) -> str:
        return self._outcome.request.subject.version

    @property
    def _machine(self) -> str:
        return self._outcome.record.machine.name if self._outcome.record else ""

    @property
    def _images(self) -> int:
        has_images = self._timings and self._outcome.request.subject.lab.is_convolution
        return int(self._timings[0].problem["B"]) if has_images else 0

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"case": t.label, "median": t.median, "spread": t.spread, "best": min(t.seconds)}
            | {"repeats": len(t.seconds), "bytes": t.bytes, "flops": t.flops, "error": t.error}
            | ({} if t.checksum is None else {"checksum": t.checksum})
            for t in self._timings
        ]

    def _json(self) -> dict[str, Any]:
        own = {"name": self._title, "images": self._images, "seconds": self.seconds}
        return own | {"cases": self._rows()} | super()._json()

    def _figures(self) -> list[Block]:
        cases, on_gpu = self._timings, self._outcome.request.subject.on_gpu
        what = units.count(self._images, "image") if self._images else cases[0].description
        total = (
            f": {units.duration(timing.total(cases))}" if self._images or len(cases) == 1 else ""
        )
        headline = f"{self._title}{total} for {what}." if total else f"{self._title}."
        rows = [
            (
                f"{t.label} ({t.setting})" if t.setting else t.label,
                units.duration(t.median),
                f"{t.spread / t.median:.1%}",
                str(len(t.seconds)),
                units.significant(t.bytes / t.median / 1e9),
                units.significant(t.flops / t.median / 1e9) if t.flops else "",
                f"{t.error:.0e}" if t.error else "0",
            )
            for t in cases
        ]
        header = ("", "Median", "Spread", "Repeats", "GB/s", "GFLOP/s", "Error")
        blocks: list[Block] = [Text(headline, "heading"), Table(header, rows)]
        sums = (t.checksum for t in cases if t.checksum is not None)
        blocks += [Text(f"The outputs add up to {total:,.4f}.") for total in sums]
        if 0 < self._images < FULL_BATCH and not self._outcome.request.detail:
            why = "this GPU's memory" if on_gpu else "the time that the CPU needs"
            blocks.append(Text(f"The batch is cut from {FULL_BATCH:,} to suit {why}.", "small"))
        return blocks


def titles_by_reason(
    left_out: Iterable[Benchmark], otherwise: Callable[[Benchmark], str] = lambda _: ""
) -> dict[str, list[str]]:
    """`otherwise` gives the reason for one that has a time."""
    titles: dict[str, list[str]] = {}
    for b in left_out:
        titles.setdefault(why_not(b._outcome) or otherwise(b), []).append(b._title)
    return titles
