"""What all results share: a verdict, findings, notes, and where the figures came from."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display.blocks import Block, Folded, Shown, Text, Verbatim
from gpulab.display.error_map import error_map
from gpulab.errors import Finding
from gpulab.measure import timing
from gpulab.measure.outcome import Outcome

if TYPE_CHECKING:
    import pandas as pd

EMULATED = "Run here on the CPU, by gpulab's emulator."
EMULATED_ON_CLUSTER = "Run on the cluster's CPUs, by gpulab's emulator."


class Tabular(Shown):
    @abstractmethod
    def _rows(self) -> list[dict[str, Any]]: ...

    def to_frame(self) -> "pd.DataFrame":
        """The figures as a pandas DataFrame, in seconds and bytes; empty if there are none."""
        return frame(self._rows())


class Result(Tabular):
    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    @property
    def passed(self) -> bool:
        """Whether the code was run, here or earlier, and nothing was found."""
        return self._outcome.passed

    def __bool__(self) -> bool:
        return self.passed

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._outcome.findings

    @abstractmethod
    def _figures(self) -> list[Block]:
        """What to show when it passed."""

    def _blocks(self) -> list[Block]:
        outcome = self._outcome
        return [*(self._figures() if self.passed else failure(outcome)), *footnotes([outcome])]

    def _json(self) -> dict[str, Any]:
        outcome = self._outcome
        record = outcome.record
        return {
            "passed": self.passed,
            "findings": [finding.to_json() for finding in self.findings],
            "origin": outcome.origin,
            "machine": record and record.machine.name,
            "date": record and record.date,
            "notes": list(dict.fromkeys(filter(None, [outcome.reason, *notes_of(outcome)]))),
        }


def frame(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)


def failure(outcome: Outcome) -> list[Block]:
    """Why there are no figures."""
    title = outcome.request.subject.title
    if (solution := outcome.request.subject.solution).not_done:
        return [Text(f"{title}. {solution.missing}", "note")]
    if not outcome.findings:
        verdict = "not run" if outcome.request.kind == "check" else "not measured"
        return [Text(f"{title}: {verdict}. {outcome.reason}", "note")]
    kinds = units.listing(list(dict.fromkeys(finding.kind for finding in outcome.findings)))
    blocks: list[Block] = [Text(f"{title}: failed ({kinds}).", "bad")]
    blocks += [Verbatim(finding.message) for finding in outcome.findings]
    if outcome.result.get("map"):
        blocks.append(error_map(outcome.result["map"]))
    return blocks


def why_not(outcome: Outcome) -> str:
    """The same in one line, for a table."""
    if outcome.findings:
        first = outcome.findings[0]
        cause = [line for line in first.message.splitlines() if line.startswith("Likely cause")]
        return f"{first.kind}: {' '.join([first.message.splitlines()[0], *cause])}"
    emulated = outcome.origin == "emulated"
    return "It passes on the emulator, which gives no times." if emulated else outcome.reason


def notes_of(outcome: Outcome) -> list[str]:
    if outcome.request.subject.solution.missing:  # that is all there is to say
        return []
    notes = list(outcome.notes)
    notes += [_not_run(other) for other in outcome.passes if other.origin == "unmeasured"]
    if outcome.request.kind == "check":
        notes += outcome.result.get("notes", [])
    else:  # compiler warnings are shown once, by check
        notes += [note for note in outcome.result.get("notes", []) if "OpenMP" in note]
    if library := outcome.result.get("library"):
        notes.append(f"The BLAS that C calls here is {library}.")
    if ratio := timing.disturbance(outcome):
        notes.append(
            f"Around the timing of {outcome.request.subject.title}, a fixed control kernel varied "
            f"by {ratio - 1:.0%}. Somebody else may have been using the GPU: measure again."
        )
    return notes


def _not_run(other: Outcome) -> str:
    if not other.request.emulated:
        return f"compute-sanitizer was not run. {other.reason}"
    if other.request.kind != "check":
        return other.reason
    return (
        f"{other.reason} So races and stray reads were not looked for line by line. On a GPU, "
        "`sanitize=True` (or `--sanitize`) has compute-sanitizer do that."
    )


def footnotes(outcomes: list[Outcome]) -> list[Block]:
    notes = dict.fromkeys(note for outcome in outcomes for note in notes_of(outcome))
    blocks: list[Block] = [Text(note, "note") for note in notes]
    if printed := next((o.result["printed"] for o in outcomes if o.result.get("printed")), ""):
        blocks.append(Folded("What the code printed", Verbatim(printed.rstrip())))
    alike: dict[str, list[Outcome]] = {}  # but for their dates
    for outcome in filter(provenance, outcomes):
        alike.setdefault(provenance(outcome, date="any"), []).append(outcome)
    sources = [
        provenance(same[0], " and ".join(sorted({o.record.date[:10] for o in same if o.record})))
        for same in alike.values()
    ]
    return [*blocks, Text(" ".join(sources), "small")] if sources else blocks


def provenance(outcome: Outcome, date: str = "") -> str:
    record = outcome.record
    on_cluster = "host" in outcome.result
    if record is None:
        emulated = EMULATED_ON_CLUSTER if on_cluster else EMULATED
        return emulated if outcome.origin == "emulated" else ""
    cores = "" if record.device else f" ({units.count(record.processor.cores, 'core')})"
    where = f"{record.machine.name}{cores}, {date or record.date[:10]}"
    return {
        "measured": f"Measured on {'the cluster' if on_cluster else 'this machine'}: {where}.",
        "stored": f"From your stored measurement of this code: {where}.",
        "shipped": f"Not run here: gpulab's recording of the same code, {where}.",
    }[outcome.origin]
