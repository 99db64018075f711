"""The result of `gpulab.run`: whole-network runs at one or several batch sizes."""

from typing import Any

from gpulab import units
from gpulab.display.blocks import Block, Table, Text
from gpulab.display.result import Tabular, failure, footnotes
from gpulab.errors import Finding
from gpulab.measure.outcome import Outcome

COLUMNS = ("images", "asked", "accuracy", "user", "system", "elapsed", "memory", "gpu_memory")
STAGES = ("layer 1", "layer 2", "network")
NO_OP_TIMES = (
    "With no GPU and no stored run of this code, the emulator ran it. The accuracy is your "
    "kernel's own. The process's time and memory are the emulator's, and say nothing of a GPU."
)


class Runs(Tabular):
    def __init__(self, outcomes: list[Outcome]) -> None:
        self._outcomes = outcomes

    @property
    def passed(self) -> bool:
        """Whether every run finished, and its sampled outputs were right but for rounding."""
        return all(outcome.passed for outcome in self._outcomes)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for outcome in self._outcomes for finding in outcome.findings)

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {name: o.result[name] for name in COLUMNS} | _op_times(o)
            for o in self._outcomes
            if o.passed
        ]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if rows := self._rows():
            subject = self._outcomes[0].request.subject
            blocks += [Text(f"{subject.title}: the whole network.", "heading")]
            blocks += [_table(rows, subject.on_gpu)]
        if any(o.passed and o.origin == "emulated" for o in self._outcomes):
            blocks.append(Text(NO_OP_TIMES, "note"))
        blocks += [self._shrunk(o) for o in self._outcomes if o.passed and _is_cut(o)]
        failed = [outcome for outcome in self._outcomes if not outcome.passed]
        if failed and rows:
            blocks.append(Text(units.listing([o.request.detail for o in failed]), "heading"))
        return blocks + (failure(failed[0]) if failed else []) + footnotes(self._outcomes)

    def _shrunk(self, outcome: Outcome) -> Text:
        return Text(
            f"Shrunk to fit this machine: the run of {outcome.result['asked']:,} images stopped "
            f"after {outcome.result['images']:,}, when its {outcome.request.local['seconds']:g} s "
            "were up. Nothing is extrapolated. Set GPULAB_CPU_SECONDS to allow more.",
            "note",
        )


def _op_times(outcome: Outcome) -> dict[str, float | None]:
    emulated = outcome.origin == "emulated"
    times = outcome.result["op_times"]
    stages = zip(STAGES[:2] if len(times) == 2 else STAGES[2:], times, strict=True)
    return {stage: None if emulated else seconds for stage, seconds in stages}


def _op_time(seconds: float | None) -> str:
    return "not measured" if seconds is None else units.duration(seconds)


def _is_cut(outcome: Outcome) -> bool:
    return bool(outcome.result["images"] < outcome.result["asked"])


def _images(row: dict[str, Any]) -> str:
    return " of ".join(dict.fromkeys(f"{row[name]:,}" for name in ("images", "asked")))


def _table(rows: list[dict[str, Any]], on_gpu: bool) -> Table:
    stages = [stage for stage in STAGES if stage in rows[0]]
    header = ["Images", *(f"Op time, {stage}" for stage in stages), "Accuracy", "User", "System"]
    cells = [
        [_images(row), *(_op_time(row[stage]) for stage in stages)]
        + [f"{row['accuracy']:.4f}"]
        + [f"{row[name]:.2f} s" for name in ("user", "system", "elapsed")]
        + [units.size(row["memory"])]
        + [units.size(row["gpu_memory"]) if row["gpu_memory"] else "none"] * on_gpu
        for row in rows
    ]
    return Table([*header, "Elapsed", "Peak memory", *["GPU memory"] * on_gpu], cells, ())
