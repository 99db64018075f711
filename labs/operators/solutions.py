"""The solutions behind the operators: the references, or in a handout the reader's own."""

from functools import cache, lru_cache

from gpulab.cells import starters
from gpulab.cells.notebook_files import course_notebooks
from gpulab.cells.solution import Solution, resolve
from gpulab.errors import UnavailableError
from gpulab.measure import kinds
from gpulab.measure.engine import obtain
from gpulab.measure.subject import Subject


def solution(lab: str) -> Solution:
    """The same object until the code changes, so that what is compiled from it can be kept."""
    if not starters.in_handout():
        return _reference(lab)
    return _readers(lab, tuple((str(path), path.stat().st_mtime_ns) for path in course_notebooks()))


@cache
def _reference(lab: str) -> Solution:
    return resolve(lab)


@lru_cache(maxsize=4)
def _readers(lab: str, saved: tuple[tuple[str, int], ...]) -> Solution:
    """Checked in a worker first, since here a fault would end the caller's process."""
    own = (
        f"In a handout, gpulab.rnn and gpulab.lstm run your own solution to lab {lab}, as you last "
        "saved it."
    )
    subject = Subject.of(lab, None, {})
    outcome = obtain(kinds.check(subject), lambda stage: None)
    if outcome.findings:
        raise UnavailableError(f"{own} It fails its check.\n{outcome.findings[0].message}")
    if not outcome.passed:
        raise UnavailableError(f"{own} {outcome.reason}")
    return subject.solution
