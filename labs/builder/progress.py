"""Executing chapters in turn, with a few lines in the terminal for each."""

from collections.abc import Iterator, Mapping, Sequence

from gpulab.builder.contents import Page
from gpulab.builder.execution import Run, execute
from gpulab.builder.journal import tally, titles
from gpulab.store.record import now

NAMED = 5  # unmeasured figures of one chapter; a sweep can have dozens


def execute_in_turn(
    chapters: Sequence[Page], cell_seconds: int, settings: Mapping[str, str]
) -> Iterator[Run]:
    """One at a time, since two chapters would disturb each other's timings."""
    settings = {"GPULAB_BUILD_START": now(), **settings}
    for number, page in enumerate(chapters, 1):
        print(f"[{number}/{len(chapters)}] {page.name} ... ", end="", flush=True)
        try:
            run = execute(page, cell_seconds, settings)
        except BaseException:
            print("stopped", flush=True)
            raise
        print("\n    ".join(_report(run)), flush=True)
        yield run


def _report(run: Run) -> Iterator[str]:
    yield f"{'FAILED' if run.errors else 'done'} in {run.seconds:.1f} s"
    if run.figures:
        yield f"figures: {tally(run.figures)}"
    unmeasured = titles(figure for figure in run.figures if figure.status == "unmeasured")
    yield from (f"not measured: {title}" for title in unmeasured[:NAMED])
    if unmeasured[NAMED:]:
        yield f"and {len(unmeasured) - NAMED} more"
    yield from run.errors
