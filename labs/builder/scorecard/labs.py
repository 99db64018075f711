"""What the last build showed of one lab's code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gpulab.builder.contents import Page
from gpulab.builder.freshness import Banner, Prepared
from gpulab.cells.notebook_files import Notebook
from gpulab.cells.notebooks import find_cells
from gpulab.cells.starters import is_untouched
from gpulab.errors import BadFileError
from gpulab.measure.evidence import BASELINE, Evidence, code_digest
from gpulab.network.architecture import Network

State = Literal[
    "missing",
    "ambiguous",
    "not done",
    "changed",
    "unchecked",
    "failed",
    "recorded",
    "emulated",
    "passed",
]
RECORDING = "gpulab's recording, which earns nothing"
TO_A_GPU = "Build on a machine with a GPU."


@dataclass(frozen=True)
class Verdict:
    state: State
    words: str
    detail: str = ""
    advice: str = ""  # nothing once it has passed


@dataclass(frozen=True)
class Time:
    seconds: float
    images: int
    machine: str
    is_own: bool  # and not gpulab's recording
    speed_up: float | None  # against cuDNN, on the same model of GPU and as many images


@dataclass(frozen=True)
class LastBuild:
    notebooks: Sequence[Notebook]
    pages: Mapping[Page, Prepared]
    network: Network
    command: str  # that builds again

    def judge(self, lab: str, home: Page | None) -> tuple[Verdict, Time | None]:
        try:
            cells = find_cells(lab, self.notebooks)
        except BadFileError as error:
            return Verdict("ambiguous", "Unclear which cells are meant", advice=str(error)), None
        if cells is None:
            advice = "Restore its chapter, or the first line of its lab cells."
            return Verdict("missing", "No readable notebook has it", advice=advice), None
        if is_untouched(lab, cells.texts):
            return Verdict("not done", "Not done", advice="Write the lab cells, and save."), None

        code = code_digest(cells, self.network)
        page = self.pages.get(home) if home else None
        then = [item for item in (page.evidence if page else ()) if item.lab == lab]
        verdict = _verdict([item for item in then if item.code == code])
        verdict = verdict or self._unchecked(page.banner if page else None, code, then)
        is_sound = verdict.state in ("recorded", "emulated", "passed")
        return verdict, self._time(lab, code, then) if is_sound else None

    def _unchecked(self, banner: Banner | None, code: str, then: Sequence[Evidence]) -> Verdict:
        cause, again = banner and banner.cause, f"Run `{self.command}`."
        if any(item.code != code for item in then) or (cause == "changed" and not then):
            return Verdict("changed", "Changed since the last build", advice=again)
        if banner and banner.failed:
            return Verdict("unchecked", "Not checked", banner.lines[0], f"Correct that. {again}")
        if cause in ("unexecuted", "changed"):
            return Verdict("unchecked", "Not built yet", advice=again)
        advice = f"Keep the cell with `gpulab.check(forward, ...)` after its lab cells. {again}"
        return Verdict("unchecked", "Not checked in the last build", advice=advice)

    def _time(self, lab: str, code: str, at_home: Sequence[Evidence]) -> Time | None:
        """Any chapter may have timed it. The reader's own time comes first, then the latest."""
        every = [*at_home, *(item for page in self.pages.values() for item in page.evidence)]
        timed = [item for item in every if item.seconds]
        timed.sort(key=lambda item: (item.origin != "shipped", item.date), reverse=True)
        found = next((item for item in timed if (item.lab, item.code) == (lab, code)), None)
        if not (found and found.seconds):
            return None
        like = (BASELINE, code_digest(None, self.network), found.machine, found.images)
        baseline = next(
            (i.seconds for i in timed if (i.lab, i.code, i.machine, i.images) == like), 0
        )
        speed_up = baseline / found.seconds if baseline else None
        return Time(found.seconds, found.images, found.machine, found.origin != "shipped", speed_up)


def _verdict(evidence: Sequence[Evidence]) -> Verdict | None:
    if failure := next((item for item in evidence if item.finding), None):
        advice = f"Read what its {failure.kind} found, and correct the code."
        return Verdict("failed", "Failed", failure.finding, advice)
    checks = [item for item in evidence if item.kind == "check"]
    if not checks:
        return None
    check = checks[-1]
    if check.origin in ("measured", "stored"):
        return Verdict("passed", "Passed", f"on {check.machine}, {check.date}")
    is_recorded = check.origin == "shipped"
    if check.emulated:
        detail = f"The GPU's result is {RECORDING}." * is_recorded
        return Verdict("emulated", "Passed on the emulator only", detail, TO_A_GPU)
    if is_recorded:
        return Verdict("recorded", f"Only {RECORDING}", advice=TO_A_GPU)
    return Verdict("unchecked", "Could not be run", check.reason, "Run `gpulab doctor`.")
