"""A sweep's points on a cluster: traced and stored here, and measured there."""

import socket
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from gpulab import settings, units
from gpulab.errors import SolutionError, UnavailableError
from gpulab.machine import cpu
from gpulab.machine.cpu import Processor
from gpulab.machine.gpu import Device
from gpulab.measure import emulation, engine, gpu_lock, session
from gpulab.measure.dask_cluster import Cluster
from gpulab.measure.outcome import Outcome, write_journal
from gpulab.measure.request import Request, Traced
from gpulab.worker.client import Progress, Reply, Worker


@dataclass(frozen=True)
class Host:
    """What a worker of the cluster has."""

    device: Device | None
    processor: Processor
    free_memory: int
    why_no_gpu: str = ""


@dataclass(frozen=True)
class Point:
    number: int
    message: dict[str, Any] = field(repr=False)  # all that travels
    uses_libraries: bool


def describe_host(_: None) -> Host:
    with gpu_lock.shared_cpu(), Worker() as worker:
        found = session.probe(worker)
    device, reason = (found, "") if isinstance(found, Device) else (None, found)
    return Host(device, cpu.processor(), cpu.free_memory(), reason)


def measure(point: Point) -> tuple[Reply, Processor]:
    """In a process of its own, which lets go of the GPU before the lock does."""
    if point.message["emulating"]:
        lock = gpu_lock.shared_cpu()
    else:
        lock = gpu_lock.sole_use() if point.message["device"] else gpu_lock.sole_cpu()
    with lock, Worker(library_threads=cpu.cores() if point.uses_libraries else 1) as worker:
        reply = worker.ask(point.message)
    return replace(reply, result=reply.result | {"host": socket.gethostname()}), cpu.processor()


def on_cluster(requests: list[Request], scheduler: str, progress: Progress) -> list[Outcome]:
    with Cluster(scheduler) as cluster:
        return _Sweep(requests, cluster).run(progress)


class _Sweep:
    """It keeps to one kind of machine, the cluster's commonest, so that its times compare."""

    def __init__(self, requests: list[Request], cluster: Cluster) -> None:
        self._requests, self._cluster = requests, cluster
        self._own, self._shipped = session.stores()
        self._outcomes: dict[int, Outcome] = {}
        self._flying: dict[int, Traced] = {}
        self._notes: set[str] = set()
        # A point whose launcher raises cannot say whether it is C or CUDA, and counts as CUDA.
        self._on_gpu = all(request.subject.on_gpu for request in requests)
        answers = list(cluster.survey(describe_host).values())
        hosts = [answer for answer in answers if isinstance(answer, Host)]
        if not hosts:
            raise UnavailableError(f"No worker of the cluster can be used. {answers[0]}")
        if self._on_gpu:
            hosts = [host for host in hosts if host.device] or hosts
        machines = [self._machine(host) for host in hosts]
        self._chosen = max(sorted(machines, key=repr), key=machines.count)
        alike = [host for host in hosts if self._machine(host) == self._chosen]
        self._host = min(alike, key=lambda host: host.free_memory)

    def run(self, progress: Progress) -> list[Outcome]:
        for point, answer in self._cluster.completed(measure, self._points(), self._suitable):
            traced = self._flying.pop(point.number)
            if isinstance(answer, UnavailableError):
                outcome = Outcome(traced.request, "unmeasured", reason=str(answer))
            elif traced.request.emulated:
                outcome = emulation.emulated(traced, answer[0])
            else:
                outcome = engine.recorded(traced, *answer, self._own)
            self._finish(point.number, outcome)
            progress(f"{len(self._outcomes)} of {units.count(len(self._requests), 'point')} done")
        if self._chosen is None:
            self._notes.add(f"No worker has a GPU. One says: {self._host.why_no_gpu}")
        outcomes = [self._outcomes[number] for number in range(len(self._requests))]
        outcomes[0].notes += sorted(self._notes) + self._own.complaints + self._shipped.complaints
        return outcomes

    def _machine(self, host: Host) -> Device | Processor | None:
        return host.device if self._on_gpu else host.processor

    def _suitable(self) -> Iterator[str]:
        for address, host in self._cluster.survey(describe_host).items():
            if not isinstance(host, Host):
                self._notes.add(f"A worker was left out. {host}")
            elif self._chosen is None or self._machine(host) == self._chosen:
                yield address
            else:
                other = self._machine(host)
                self._notes.add(
                    f"Workers with {f'another machine ({other.name})' if other else 'no GPU'} were "
                    f"left out, so that every time is from the same kind of {self._chosen.name}."
                )

    def _points(self) -> Iterator[Point]:
        for number, request in enumerate(self._requests):
            try:
                found = self._earlier_or_traced(request)
            except SolutionError as error:
                found = Outcome(request, "refused", findings=error.findings)
            except UnavailableError as error:
                found = Outcome(request, "unmeasured", reason=str(error))
            if isinstance(found, Outcome):
                self._finish(number, found)
            else:
                self._flying[number] = found
                yield Point(number, found.message(found.request.job), found.uses_libraries)

    def _earlier_or_traced(self, request: Request) -> Outcome | Traced:
        only_missing = settings.measuring() == "missing"
        if only_missing and (found := engine.stored(request, self._own, self._shipped, {})):
            return found
        if self._chosen is None:
            if request.emulation is None:
                raise UnavailableError("It needs a GPU.")
            traced = emulation.traced_for_emulator(request.emulation)
            return emulation.remembered(traced) or traced
        device = self._host.device if self._on_gpu else None
        traced = Traced(request, device, (self._host.processor, self._host.free_memory))
        return engine.reusable(traced, self._own) or traced

    def _finish(self, number: int, outcome: Outcome) -> None:
        self._outcomes[number] = replace(outcome, request=self._requests[number])
        write_journal(self._outcomes[number])
