"""What an outcome shows about the reader's own lab, in the form that the scorecard keeps."""

import inspect
import io
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, dataclass, replace

from gpulab.cells.notebook_files import Notebook, course_notebooks, read_notebook
from gpulab.cells.notebooks import LabCells, find_cells, load
from gpulab.errors import BadFileError, SolutionError
from gpulab.machine.gpu import GENERIC
from gpulab.measure import timing
from gpulab.measure.outcome import Outcome
from gpulab.measure.subject import Subject
from gpulab.network.architecture import Network
from gpulab.store.record import digest

BASELINE = "cudnn"
NOT_ALONE = "The saved lab cells do not run by themselves, as they must for the marker."
KINDS = ("check", "sanitizer", "benchmark")


@dataclass(frozen=True)
class Evidence:
    lab: str  # or BASELINE
    code: str  # `code_digest` of the lab's cells as they were then
    kind: str
    origin: str
    finding: str = ""  # the first, in one line
    reason: str = ""  # why it was not run
    machine: str = ""
    date: str = ""
    emulated: bool = False  # whether the emulator passed it, whatever else did
    seconds: float | None = None
    images: int = 0


def code_digest(cells: LabCells | None, network: Network) -> str:
    return digest([cells and cells.texts, asdict(network)])


def evidence_of(outcome: Outcome) -> Evidence | None:
    """None unless it is of cuDNN, or of a lab as the marker runs it: saved, with its defaults."""
    request, record = outcome.request, outcome.record
    subject = request.subject
    if request.kind not in KINDS or request.detail:
        return None
    is_baseline = subject.solution.peer == BASELINE
    cells, complaint = (None, "") if is_baseline else _own_cells(subject)
    if not (is_baseline or cells):
        return None
    code = code_digest(cells, subject.lab.network)
    if complaint:
        return Evidence(subject.lab.name, code, "check", "refused", complaint)
    timed = timing.timings(outcome) if record and request.kind == "benchmark" else []
    first = next(iter(outcome.findings), None)
    return Evidence(
        lab=BASELINE if is_baseline else subject.lab.name,
        code=code,
        kind=request.kind,
        origin=outcome.origin,
        finding=f"{first.kind}: {first.message.strip()}".splitlines()[0] if first else "",
        reason=outcome.reason if outcome.origin == "unmeasured" else "",
        machine=record.machine.name if record else "",
        date=record.date[:10] if record else "",
        emulated=any(o.origin == "emulated" and o.passed for o in [outcome, *outcome.passes]),
        seconds=timing.total(timed) if timed else None,
        images=int(timed[0].problem["B"]) if timed and subject.lab.is_convolution else 0,
    )


def _saved_notebooks() -> Iterator[Notebook]:
    for path in course_notebooks():
        with suppress(BadFileError):
            yield read_notebook(path)


def _own_cells(subject: Subject) -> tuple[LabCells | None, str]:
    """The saved cells if they are what ran, or if they cannot run by themselves; and then why.

    Names cannot tell: chapters check variants and broken kernels under a lab's name.
    """
    if subject.solution.forward is None:
        return None, ""
    # The reader's code runs, may print, and must not fail their cell for the sake of the score.
    with redirect_stdout(io.StringIO()), suppress(Exception):
        cells = find_cells(subject.lab.name, _saved_notebooks())
        if cells is None or not _has_defaults(subject):
            return None, ""
        try:
            saved = replace(subject, solution=load(cells), options={})
        except BadFileError as error:
            return cells, f"{NOT_ALONE} {error}".splitlines()[0]
        return cells if _behaviour(subject) == _behaviour(saved) else None, ""
    return None, ""


def _has_defaults(subject: Subject) -> bool:
    assert subject.solution.forward
    parameters = inspect.signature(subject.solution.forward).parameters
    return all(n in parameters and parameters[n].default == v for n, v in subject.options.items())


def _behaviour(subject: Subject) -> list[str]:
    """The launcher's words, and its plan for each small case, which covers the kernels."""
    assert subject.solution.forward
    behaviour = []
    with suppress(TypeError, OSError):  # not every callable has a source
        behaviour += inspect.getsource(subject.solution.forward).split()
    for problem in subject.lab.checks:
        try:
            behaviour.append(subject.plan(problem, GENERIC).digest())
        except SolutionError as error:
            behaviour.append(error.findings[0].kind)
    return behaviour
