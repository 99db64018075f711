"""The compiled C behind the operators: the reference's, or in a handout the reader's own."""

from functools import cache, lru_cache

from gpulab.catalog.recurrent import PANELS
from gpulab.cells import starters
from gpulab.cells.notebook_files import course_notebooks
from gpulab.errors import UnavailableError
from gpulab.measure import kinds
from gpulab.measure.engine import obtain
from gpulab.measure.subject import Subject
from gpulab.toolchain import cc
from gpulab.worker.backend import loaded_library
from gpulab.worker.recurrent.native import Native, source_of

OWN = (
    f"In a handout, gpulab.rnn and gpulab.lstm run your own solution to lab {PANELS.name}, as you "
    "last saved it."
)


def kernel() -> Native:
    if not starters.in_handout():
        return _reference()
    return _readers(tuple((str(path), path.stat().st_mtime_ns) for path in course_notebooks()))


@cache
def _reference() -> Native:
    return _compiled(Subject.of(PANELS.name, None, {}))


@lru_cache(maxsize=1)
def _readers(saved: tuple[tuple[str, int], ...]) -> Native:
    """Checked in a worker first, since here a fault would end the caller's process."""
    subject = Subject.of(PANELS.name, None, {})
    outcome = obtain(kinds.check(subject), lambda stage: None)
    if outcome.findings:
        raise UnavailableError(f"{OWN} It fails its check.\n{outcome.findings[0].message}")
    if not outcome.passed:
        raise UnavailableError(f"{OWN} {outcome.reason}")
    return _compiled(subject)


def _compiled(subject: Subject) -> Native:
    source = source_of(subject.plan(subject.lab.checks[-1], None))
    return Native(loaded_library(cc.compile_c(source)))
