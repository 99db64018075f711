"""A connection to a Dask scheduler, whose workers may come and go."""

import contextlib
import pickle
import re
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from gpulab import settings
from gpulab.errors import UnavailableError, UsageError
from gpulab.measure import parcels
from gpulab.measure.jobs import attempt

J = TypeVar("J")
R = TypeVar("R")

CONNECTING, ANSWERING = 10.0, 60.0  # seconds that the scheduler may take
POLL, CENSUS = 0.01, 0.5  # seconds between looks at the jobs, and at the workers
AHEAD = 2  # jobs in flight for each thread, so that none waits for its next


@dataclass
class _Flight(Generic[J]):
    job: J
    parcel: bytes
    suspect: bool = False  # workers died under it, perhaps through another job's fault
    workers: frozenset[str] | None = None  # those that it was kept to


class Cluster:
    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"(\w+://)?[^\s/]+:\d{1,5}/?", address := str(address).strip()):
            raise UsageError(
                f"{address!r} is not a scheduler's address. Give the one that `dask scheduler` "
                "prints, in the form tcp://HOST:PORT."
            )
        try:
            import distributed
        except ImportError:
            raise UnavailableError(
                f"A scheduler needs Dask. Run `{sys.executable} -m pip install distributed`."
            ) from None
        self._dask: Any = distributed
        self._address = address.rstrip("/")
        self._open = parcels.opener(parcels.fingerprint())
        self._threads: dict[str, int] = {}
        self._next_census, self._waiting = 0.0, False
        self._surveyed: dict[tuple[object, str], Any] = {}
        try:
            self._client = self._dask.Client(
                self._address, timeout=CONNECTING * settings.patience(), set_as_default=False
            )
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise UnavailableError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Check that it is running, "
                "and that this machine may connect to that port."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=CONNECTING)

    def survey(self, function: Callable[[None], R]) -> dict[str, R | UnavailableError]:
        """Each worker's answer, by its address. It waits for a first worker, and asks each once."""
        asked: dict[str, Any] = {}
        while True:
            present = self._census()
            self._note_wait(not present)
            for worker in (w for w in present if (function, w) not in self._surveyed):
                if worker not in asked:
                    asked[worker] = self._submit(parcels.pack(function, None), [worker], priority=1)
                elif asked[worker].done():
                    answer = self._fetch(asked.pop(worker))
                    if isinstance(answer, bytes | str):
                        self._surveyed[function, worker] = _opened(answer)
                    elif answer is not None:
                        self._surveyed[function, worker] = self._failure(answer)
            if present and all((function, worker) in self._surveyed for worker in present):
                return {worker: self._surveyed[function, worker] for worker in present}
            time.sleep(POLL)

    def completed(
        self,
        function: Callable[[J], R],
        jobs: Iterable[J],
        suitable: Callable[[], Iterable[str]] | None = None,
    ) -> Iterator[tuple[J, R | UnavailableError]]:
        """See `cluster.completed`. `suitable` names the workers that may be used at present."""
        fresh, again = iter(jobs), deque[_Flight[J]]()
        flying: dict[Any, _Flight[J]] = {}
        threads = 0
        while True:
            # Even with no worker one job is sent, which is what makes an adaptive cluster grow.
            while len(flying) + len(again) < max(1, AHEAD * threads):
                try:
                    job = next(fresh)
                except StopIteration:
                    break
                parcel = attempt(lambda job: parcels.pack(function, job), job)
                if isinstance(parcel, UnavailableError):
                    yield job, parcel
                else:
                    again.append(_Flight(job, parcel))
            if not flying and not again:
                return
            allowed = frozenset(suitable()) if suitable else None
            present = self._census()
            threads = sum(n for name, n in present.items() if allowed is None or name in allowed)
            self._note_wait(not threads)
            for future, flight in list(flying.items()):
                if flight.workers is not None and not flight.workers & present.keys():
                    again.append(flying.pop(future))
                    future.cancel()
            while again and allowed != frozenset() and _may_start(again[0], flying.values()):
                flight = again.popleft()
                flight.workers = allowed
                flying[self._submit(flight.parcel, allowed)] = flight
            time.sleep(POLL)
            for future in [future for future in flying if future.done()]:
                flight, answer = flying.pop(future), self._fetch(future)
                if isinstance(answer, bytes | str):
                    yield flight.job, _opened(answer)
                elif answer is None:  # if the scheduler is lost, the next census says so
                    again.append(flight)
                elif isinstance(answer, self._dask.KilledWorker) and not flight.suspect:
                    again.append(replace(flight, suspect=True))
                else:
                    yield flight.job, self._failure(answer)

    def _fetch(self, future: Any) -> bytes | str | Exception | None:
        """None if the answer was lost on its way."""
        try:
            answer: bytes | str = future.result(ANSWERING * settings.patience())
        except (OSError, CancelledError):
            return None
        except Exception as error:
            self._require_scheduler()
            return error
        finally:
            future.release()
        return answer

    def _submit(self, parcel: bytes, workers: Iterable[str] | None, priority: int = 0) -> Any:
        key, names = f"gpulab-{uuid.uuid4().hex}", None if workers is None else list(workers)
        try:
            return self._client.submit(
                self._open, parcel, key=key, workers=names, priority=priority
            )
        except Exception:
            self._require_scheduler()
            raise

    def _failure(self, error: Exception) -> UnavailableError:
        if isinstance(error, self._dask.KilledWorker):
            return UnavailableError(
                "Every worker that ran this job died, even with no other job beside it. It may "
                "need more memory or time than the workers are allowed: see their logs."
            )
        return UnavailableError(f"The cluster could not run this job: {error!r}")

    def _census(self) -> dict[str, int]:
        """Each worker's number of threads."""
        self._require_scheduler()
        if time.monotonic() >= self._next_census:
            try:
                limit = ANSWERING * settings.patience()
                self._threads = self._client.nthreads(callback_timeout=limit)
            except (OSError, RuntimeError, AttributeError):  # the last, if it closes meanwhile
                raise self._lost() from None
            self._next_census = time.monotonic() + CENSUS
        return self._threads

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost() from None

    def _lost(self) -> UnavailableError:
        return UnavailableError(
            f"The scheduler at {self._address} has stopped answering. What has finished is kept: "
            "start the cluster again, and repeat the command."
        )

    def _note_wait(self, waiting: bool) -> None:
        if waiting and not self._waiting:
            which = "a worker like those that began the work" if self._threads else "a worker"
            print(f"Waiting for {which} to join {self._address}.", file=sys.stderr, flush=True)
        self._waiting = waiting


def _may_start(flight: _Flight[J], flying: Iterable[_Flight[J]]) -> bool:
    """Dask blames every job that a dying worker held. Running alone shows which it was."""
    return not any(flight.suspect or other.suspect for other in flying)


def _opened(answer: bytes | str) -> Any:
    if isinstance(answer, str):
        raise UnavailableError(
            f"{answer} Install the same gpulab for every worker, and start the workers again."
        )
    return attempt(pickle.loads, answer)
