"""Executing the chapters, with a few lines in the terminal for each."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

from gpulab import turns
from gpulab.builder import lanes
from gpulab.builder.contents import Page
from gpulab.builder.execution import Run, execute, execution, until_stopped
from gpulab.builder.journal import tally, titles
from gpulab.machine.gpu import Device
from gpulab.store.record import now

NAMED = 5  # unmeasured figures of one chapter; a sweep can have dozens

Finished = Callable[[Run], None]


def execute_all(
    chapters: Sequence[Page],
    cell_seconds: int,
    settings: Mapping[str, str],
    gpu: Device | None,
    finished: Finished,
) -> None:
    """Each run is handed to `finished` as soon as it ends."""
    settings = {"GPULAB_BUILD_START": now(), **settings}
    numbers, most = count(1), lanes.count(gpu)

    def announce(page: Page) -> None:
        print(f"[{next(numbers)}/{len(chapters)}] {page.name} ... ", end="", flush=True)

    def conclude(run: Run) -> None:
        print("\n    ".join(_report(run)), flush=True)
        finished(run)

    def announce_and_conclude(run: Run) -> None:
        announce(run.page)
        conclude(run)

    for batch in lanes.batches(chapters, most):
        if len(batch) > 1:
            at_once = min(most, len(batch))
            print(f"Executing {len(batch)} chapters of GPU labs, {at_once} at a time.", flush=True)
            until_stopped(_together(batch, at_once, cell_seconds, settings, announce_and_conclude))
            continue
        announce(batch[0])
        try:
            run = execute(batch[0], cell_seconds, settings)
        except BaseException:
            print("stopped", flush=True)
            raise
        conclude(run)


async def _together(
    pages: Sequence[Page],
    at_once: int,
    cell_seconds: int,
    settings: Mapping[str, str],
    finished: Finished,
) -> None:
    waiting = iter(pages)

    async def lane(cores: set[int] | None, folder: str) -> None:
        for page in waiting:
            finished(
                await execution(page, cell_seconds, {**settings, turns.VARIABLE: folder}, cores)
            )

    with tempfile.TemporaryDirectory(prefix="gpulab-") as folder:
        try:
            async with asyncio.TaskGroup() as group:
                for cores in lanes.cores_of(at_once):
                    group.create_task(lane(cores, folder))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


def _report(run: Run) -> Iterator[str]:
    yield f"{'FAILED' if run.errors else 'done'} in {run.seconds:.1f} s"
    if run.figures:
        yield f"figures: {tally(run.figures)}"
    unmeasured = titles(figure for figure in run.figures if figure.status == "unmeasured")
    yield from (f"not measured: {title}" for title in unmeasured[:NAMED])
    if unmeasured[NAMED:]:
        yield f"and {len(unmeasured) - NAMED} more"
    yield from run.errors
