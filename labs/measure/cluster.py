"""Many independent jobs: on threads here, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from gpulab.errors import UnavailableError
from gpulab.measure.dask_cluster import Cluster
from gpulab.measure.jobs import attempt, on_threads

J = TypeVar("J")
R = TypeVar("R")


def completed(
    function: Callable[[J], R], jobs: Iterable[J], scheduler: str | None, threads: int = 1
) -> Iterator[tuple[J, R | UnavailableError]]:
    """Each job once, as it finishes, with `function(job)` or the reason why there is none.

    `jobs` is read only as fast as it is worked off. On a cluster a job runs again if its worker
    dies, so it should return what it makes and write nothing. It sees the worker's files and
    settings, and shares its process with other jobs: it must not use `session.worker`.

    Raises UnavailableError when the cluster as a whole cannot be used.
    """
    if scheduler is not None:
        with Cluster(scheduler) as cluster:
            yield from cluster.completed(function, jobs)
    elif threads > 1:
        yield from on_threads(partial(attempt, function), jobs, threads)
    else:
        yield from ((job, attempt(function, job)) for job in jobs)
