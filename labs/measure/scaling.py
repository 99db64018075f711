"""The scaling study: one recurrent layer on more and more threads, or MPI ranks."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpulab import project
from gpulab.catalog.recurrent import PANELS, STUDIED
from gpulab.errors import SolutionError, UsageError
from gpulab.files import read_text
from gpulab.machine import cpu
from gpulab.measure.outcome import Origin, Outcome
from gpulab.measure.request import Case, Request, Traced
from gpulab.measure.subject import Subject
from gpulab.store.folder import Store
from gpulab.store.record import digest

KIND, MEANS = "scaling", ("threads", "ranks")
TIMERS = ("threads.py", "barriers.c", "rank.py", "splits.py")  # their text keys the measurements


@dataclass(frozen=True)
class Curve:
    """One case with one split. Its dictionaries are by the number of processors."""

    case: str
    means: str
    split: str
    steps: int
    pieces: int  # what is shared out: sequences, or panels
    seconds: dict[int, float]  # medians
    sync: dict[int, float]  # one barrier or exchange, timed by itself

    @property
    def most(self) -> int:
        return max(self.seconds)

    def share(self, processors: int) -> float:
        """The part of the work that falls to the busiest processor."""
        return -(-self.pieces // processors) / self.pieces


def processor_counts(cores: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, 16 and so on, and all the cores."""
    usual = {size << power for size in (1, 3) for power in range(cores.bit_length())}
    return sorted({count for count in usual if count < cores} | {cores})


def request(subject: Subject, means: str) -> Request:
    if subject.lab.name != PANELS.name or subject.solution.peer:
        raise UsageError(
            f"The scaling study takes a solution to lab {PANELS.name}, not {subject.title}. If "
            f"this is one, begin its cell or file with `# lab: {PANELS.name}`."
        )
    folder = Path(__file__).parents[1] / "worker" / "recurrent"
    return Request(
        KIND,
        KIND,
        subject,
        lambda memory: [Case(problem.label, problem, timed=True) for problem in STUDIED],
        f"with {means}",
        {"means": means, "timers": digest([read_text(folder / name) for name in TIMERS])},
        {"counts": processor_counts(cpu.cores())},
        own_worker=True,
    )


def shipped_folder() -> Path:
    """Apart from the GPU's recordings, all of which `gpulab record` replaces."""
    return project.data_folder() / KIND


def from_a_larger_machine(live: list[Outcome]) -> list[Outcome]:
    """The same requests, from the stored machine with the most cores, if that is more than here.

    Damaged files are named in the notes of the first live outcome.
    """
    requests = [outcome.request for outcome in live]
    if requests[0].subject.solution.missing:
        return []
    try:
        wanted = {digest(Traced(request, None).identity): request for request in requests}
    except SolutionError:  # the live outcomes report it
        return []
    places: tuple[tuple[Path, Origin], ...] = (
        (project.store_folder(), "stored"),
        (shipped_folder(), "shipped"),
    )
    machines: dict[Path, dict[str, Outcome]] = {}
    for folder, origin in places:
        store = Store(folder)
        for path, record in store.of_kind(KIND):
            asked = wanted.get(digest(record.request))
            if asked and not record.findings and record.processor.cores > cpu.cores():
                outcome = Outcome.of(asked, origin, record, path)
                machines.setdefault(path.parent, {})[asked.parameters["means"]] = outcome
        live[0].notes += store.complaints
    found = [[of[means] for means in MEANS if means in of] for of in machines.values()]
    return max(found, key=lambda each: (max(c.most for c in curves(each)), len(each)), default=[])


def of_the_reference(live: list[Outcome]) -> list[Outcome]:
    """The shipped study, whatever the reader's code, if its machine has more cores than this."""
    requests = {outcome.request.parameters["means"]: outcome.request for outcome in live}
    return [
        Outcome.of(requests[record.request["means"]], "shipped", record, path)
        for path, record in Store(shipped_folder()).of_kind(KIND)
        if record.processor.cores > cpu.cores()
    ]


def is_shipped_study_current() -> bool:
    reference = Subject.of(PANELS.name, None, {})
    wanted = {digest(Traced(request(reference, means), None).identity) for means in MEANS}
    return wanted == {digest(r.request) for _, r in Store(shipped_folder()).of_kind(KIND)}


def curves(outcomes: list[Outcome]) -> list[Curve]:
    """None from an outcome that did not pass: a wrong answer has no speed."""
    found: dict[tuple[Any, ...], Curve] = {}
    for outcome in outcomes:
        means = outcome.request.parameters["means"]
        for point in outcome.result["points"] if outcome.passed else []:
            name = (point["case"], means, point["split"], point["steps"], point["pieces"])
            curve = found.setdefault(name, Curve(*name, {}, {}))
            curve.seconds[point["processors"]] = statistics.median(point["seconds"])
            curve.sync[point["processors"]] = point["sync"]
    cases = [name[0] for name in found]
    return sorted(found.values(), key=lambda curve: cases.index(curve.case))
