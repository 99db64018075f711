"""The least time that the convolutions can take on a GPU, from its two measured ceilings."""

from dataclasses import replace

from gpulab import units
from gpulab.catalog.lab import layers_of
from gpulab.catalog.labs import FULL_BATCH
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Block, Table, Text
from gpulab.display.result import footnotes
from gpulab.measure.timing import Timing
from gpulab.network import choice


class Floor(Benchmark):
    """Not a measurement itself, but it can stand beside benchmarks in `gpulab.compare`."""

    def __init__(
        self,
        copy: Benchmark,
        arithmetic: Benchmark,
        images: int = FULL_BATCH,
        memory_only: bool = False,
    ) -> None:
        outcome = (arithmetic if copy.passed else copy)._outcome
        if copy.passed and arithmetic.passed and copy._machine != arithmetic._machine:
            reason = "Its two ceilings were measured on different GPUs."
            outcome = replace(outcome, origin="unmeasured", record=None, reason=reason)
        super().__init__(outcome)
        self._copy, self._arithmetic, self._count = copy, arithmetic, images
        self._memory_only = memory_only

    @property
    def _title(self) -> str:
        return "Memory floor" if self._memory_only else "Floor"

    @property
    def _version(self) -> str:
        return "floor"

    @property
    def _images(self) -> int:
        return self._count if self.passed else 0

    @property
    def _bandwidth(self) -> float:
        return self._copy._timings[0].bytes / self._copy._timings[0].median

    @property
    def _rate(self) -> float:
        return self._arithmetic._timings[0].flops / self._arithmetic._timings[0].median

    @property
    def _timings(self) -> list[Timing]:
        floors = []
        for label, layer in layers_of(choice.network(), self._count).items() if self.passed else ():
            times = {
                "memory": layer.bytes / self._bandwidth,
                "arithmetic": layer.flops / self._rate,
            }
            bound = "memory" if self._memory_only else max(times, key=times.__getitem__)
            sizes = (layer.describe(), layer.to_json(), [times[bound]], layer.bytes, layer.flops)
            floors.append(Timing(label, *sizes, steps=0, error=0.0, setting=bound))
        return floors

    def _figures(self) -> list[Block]:
        rows = [
            (
                t.label,
                units.duration(t.bytes / self._bandwidth),
                units.duration(t.flops / self._rate),
                units.duration(t.median),
                t.setting,
            )
            for t in self._timings
        ]
        return [
            Text(
                f"The {self._title.lower()} for {units.count(self._count, 'image')} is "
                f"{units.duration(self.seconds or 0)}.",
                "heading",
            ),
            Table(
                ("", "Moving the bytes", "Doing the operations", "Floor", "Set by"), rows, (0, 4)
            ),
            Text(
                f"Computed from two measured ceilings: CUDA's copy at {self._bandwidth / 1e9:,.0f} "
                f"GB/s, and float32 multiply-adds at {self._rate / 1e9:,.0f} GFLOP/s.",
                "small",
            ),
        ]

    def _blocks(self) -> list[Block]:
        if self.passed:
            return self._figures() + footnotes([self._copy._outcome, self._arithmetic._outcome])
        return [Text("The floor needs both ceilings.", "heading"), *super()._blocks()]
