"""The dense inference chapter's part of `gpulab.lesson`."""

from dataclasses import replace
from functools import partial

from gpulab import api, units
from gpulab.catalog.dense import whole_network
from gpulab.catalog.lab import ONCE
from gpulab.display import dense
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Page
from gpulab.display.result import why_not
from gpulab.errors import UsageError
from gpulab.measure import kinds
from gpulab.measure.outcome import Outcome


def dense_arrays() -> Page:
    """The dense network's arrays: their shapes and sizes."""
    return dense.array_table()


def dense_in_full(sliced: Benchmark, seconds: float = 15) -> Benchmark:
    """Run the whole network once, if this benchmark of a slice predicts at most `seconds`."""
    problem, subject = dense.dense_problem(sliced), sliced._outcome.request.subject
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise UsageError(f"seconds is {seconds!r}; give the longest wait, such as 60.")
    sizes = partial(whole_network, lists=bool(problem and problem.lists))
    lab = replace(subject.lab, title=f"{subject.lab.title} in full", sizes=sizes, repeats=ONCE)
    once = replace(subject, lab=lab, solution=replace(subject.solution, name=lab.title))
    request = replace(kinds.benchmark(once, None), detail="whole network")
    if problem is None:
        return Benchmark(Outcome(request, "unmeasured", reason=why_not(sliced._outcome)))
    if (predicted := dense.whole_seconds(sliced, problem)) > seconds:
        reason = (
            f"The slice predicts {units.duration(predicted)} for the whole network, and the limit "
            f"is {seconds:g} s. Raise `seconds` to wait for it."
        )
        return Benchmark(Outcome(request, "unmeasured", reason=reason))
    return Benchmark(api.with_progress(request))


def dense_ranking(
    *versions: Benchmark, one_core: Benchmark, all_cores: Benchmark, gpu: Benchmark | None = None
) -> dense.Ranking:
    """Time, speed-up over the first, checksum, and share of the bandwidth of chapter 6's sums."""
    return dense.Ranking(versions, one_core, all_cores, gpu)
