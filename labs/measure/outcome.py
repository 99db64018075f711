"""What a request came to."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from gpulab import journal
from gpulab.errors import Finding
from gpulab.measure.request import Request
from gpulab.store.record import Record

Origin = Literal[
    "measured",  # just now
    "stored",  # earlier, by the reader
    "shipped",  # by us, for the reference solutions
    "emulated",  # just now, on the CPU
    "refused",  # found faulty without being run
    "unmeasured",
]


@dataclass
class Outcome:
    request: Request
    origin: Origin
    record: Record | None = None
    findings: tuple[Finding, ...] = ()
    result: dict[str, Any] = field(default_factory=dict)
    reason: str = ""  # why it is unmeasured
    notes: list[str] = field(default_factory=list)
    file: Path | None = None
    # Of a check: the emulator's and the sanitizer's outcomes.
    passes: list["Outcome"] = field(default_factory=list)

    @classmethod
    def of(cls, request: Request, origin: Origin, record: Record, file: Path | None) -> "Outcome":
        return cls(request, origin, record, record.findings, record.result, file=file)

    @property
    def passed(self) -> bool:
        """Whether it ran, and nothing was found."""
        return (self.record is not None or self.origin == "emulated") and not self.findings


def write_journal(outcome: Outcome) -> None:
    """Tell the build, if one is listening, what became of a figure."""
    if not journal.is_kept():
        return
    from gpulab.measure.evidence import evidence_of  # it needs this module

    evidence = evidence_of(outcome)
    origin = "stored" if outcome.origin == "shipped" else outcome.origin
    entry = {
        "title": outcome.request.title,
        "gpu": outcome.request.on_gpu and not outcome.request.emulated,
        "status": "not done" if outcome.request.subject.solution.not_done else origin,
        "passed": None if outcome.origin == "unmeasured" else outcome.passed,
        "file": outcome.file and str(outcome.file),
        "evidence": evidence and asdict(evidence),
    }
    journal.note(entry)
    if any(f.kind in ("timeout", "crash") and not f.lines for f in outcome.findings):
        journal.run_again()  # a busy machine can cause these
