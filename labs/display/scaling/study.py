"""The result of `lesson.scaling`."""

from typing import Any

from gpulab import units
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Block, Page, Shown, Text
from gpulab.display.result import Tabular, failure, notes_of
from gpulab.display.scaling import plots
from gpulab.display.scaling.gpu_blocks import BlockScaling
from gpulab.display.scaling.machine import NAMES, Machine, tables
from gpulab.display.scaling.poster import poster
from gpulab.display.scaling.projection import projection
from gpulab.measure.outcome import Outcome
from gpulab.measure.scaling import Curve

ENOUGH_CORES = 16
NO_LARGER = (
    "No stored measurement of exactly this code is from a machine with more cores. To add one, "
    "run `gpulab scale` or this chapter there, and copy its folder measurements/ here."
)


class Scaling(Tabular):
    def __init__(
        self, live: list[Outcome], larger: list[Outcome], reference: list[Outcome]
    ) -> None:
        self._live, self._has_larger = live, bool(larger)
        machines = Machine(live), Machine(larger), Machine(reference, is_own_code=False)
        self._machines = [machine for machine in machines if machine.curves]

    def departures(self) -> Page:
        """What each version loses on all the processors, against a perfect speed-up."""
        header = ("Processors", "Ideal", "Uneven shares", "Sync", "Rest", "Total")
        blocks: list[Block] = []
        for machine in self._machines:
            blocks.append(Text(f"{machine.title}. Times in ms.", "heading"))
            blocks += tables(header, ((c, _departure(machine, c)) for c in machine.curves))
        return Page(*blocks or self._absences())

    def projection(self) -> Page:
        """A serial fraction and a cost of synchronising, where the data support them."""
        blocks = [block for machine in self._machines for block in projection(machine)]
        return Page(*blocks or self._absences())

    def poster(
        self,
        ours: Benchmark,
        library: Benchmark,
        *,
        title: str,
        findings: str,
        on_gpu: tuple[BlockScaling, Benchmark, Benchmark] | None = None,
    ) -> Shown:
        """One page, from this code on the machine with the most cores, and the two benchmarks.

        `on_gpu` adds a study of blocks, and the benchmarks of a kernel and of cuDNN.
        """
        if not (own := [machine for machine in self._machines if machine.is_own_code]):
            return Page(*self._absences())
        return poster(own[-1], ours, library, title, findings, on_gpu)

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"machine": machine.title, "case": c.case, "means": c.means, "split": c.split}
            | {"processors": n, "median": c.seconds[n], "sync": c.sync[n]}
            | {"speed-up": machine.speed_up(c, n), "efficiency": machine.speed_up(c, n) / n}
            for machine in self._machines
            for c in machine.curves
            for n in c.seconds
        ]

    def _blocks(self) -> list[Block]:
        blocks = self._absences()
        for machine in self._machines:
            blocks += [Text(machine.title, "heading"), plots.measured(machine)]
            header = ("Pieces", "On 1", f"On {machine.most}", "Speed-up", "Efficiency", "One sync")
            blocks += tables(header, ((c, _at_the_end(machine, c)) for c in machine.curves))
            blocks.append(Text(machine.source, "small"))
        if self._machines and not self._has_larger and self._machines[0].most < ENOUGH_CORES:
            most = units.count(self._machines[0].most, "processor")
            blocks.append(Text(f"Your curves end at {most}. {NO_LARGER}", "note"))
        notes = dict.fromkeys(note for outcome in self._live for note in notes_of(outcome))
        return blocks + [Text(note, "note") for note in notes]

    def _absences(self) -> list[Block]:
        """Why there is no live measurement: once, if threads and ranks have the same reason."""
        failed = [outcome for outcome in self._live if not outcome.passed]
        if len(failed) == len(self._live) and len({(o.reason, o.findings) for o in failed}) == 1:
            return failure(failed[0])
        blocks: list[Block] = []
        for outcome in failed:
            name = NAMES[outcome.request.parameters["means"]]
            blocks += [Text(f"With {name}", "heading"), *failure(outcome)]
        return blocks


def _at_the_end(machine: Machine, curve: Curve) -> list[str]:
    count, gain = curve.most, machine.speed_up(curve, curve.most)
    return [
        str(curve.pieces),
        units.duration(curve.seconds[1]),
        units.duration(curve.seconds[count]) + f" (on {count})" * (count != machine.most),
        f"{gain:.2f}×",
        f"{gain / count:.0%}",
        units.duration(curve.sync[count]) if curve.split == "units" else "none",
    ]


def _departure(machine: Machine, curve: Curve) -> list[str]:
    count, one = curve.most, machine.baseline(curve.case)
    parts = [one / count, one * (curve.share(count) - 1 / count), curve.steps * curve.sync[count]]
    parts += [curve.seconds[count] - sum(parts), curve.seconds[count]]
    return [str(count), *(f"{part * 1e3:.2f}" for part in parts)]
