"""Answering a request: by measuring where that is possible, and from a store where it is not."""

from contextlib import nullcontext
from dataclasses import asdict, replace

from gpulab import settings, turns
from gpulab.errors import SolutionError, UnavailableError
from gpulab.machine import cpu
from gpulab.machine.cpu import Processor
from gpulab.machine.gpu import Device
from gpulab.measure import session, timing
from gpulab.measure.emulation import emulate
from gpulab.measure.outcome import Origin, Outcome, write_journal
from gpulab.measure.request import Request, Traced
from gpulab.plan.model import Source
from gpulab.store.folder import Store
from gpulab.store.record import Record, now
from gpulab.worker.channel import GPU_REFUSED
from gpulab.worker.client import Progress, Reply, Worker

NOT_STORED = (
    "No stored measurement is of exactly this code. Run it where there is a GPU, and copy the "
    "folder measurements/ here."
)


def obtain(request: Request, progress: Progress) -> Outcome:
    if request.emulation is None:
        outcome = _answer(request, progress)
    elif request.kind == "check":
        outcome = _emulator_first(request, request.emulation, progress)
    else:
        outcome = _emulator_last(request, request.emulation, progress)
    write_journal(outcome)
    return outcome


def _emulator_first(request: Request, emulation: Request, progress: Progress) -> Outcome:
    """Its findings have lines, and a kernel that it faults is kept off a GPU that others share."""
    emulated = _answer(emulation, progress)
    if emulated.findings:
        return replace(emulated, request=request)
    outcome = _answer(request, progress)
    if outcome.origin == "unmeasured" and emulated.passed:
        notes = list(dict.fromkeys(emulated.result["notes"] + outcome.result.get("notes", [])))
        if session.measuring_gpu():  # it was meant to run there, so the reader must learn why not
            outcome.notes.append(outcome.reason)
        outcome = replace(outcome, origin="emulated", result=emulated.result | {"notes": notes})
    return replace(outcome, passes=[emulated])


def _emulator_last(request: Request, emulation: Request, progress: Progress) -> Outcome:
    outcome = _answer(request, progress)
    if outcome.origin != "unmeasured" or session.gpu() or settings.measuring() != "all":
        return outcome
    emulated = _answer(emulation, progress)
    if emulated.origin == "unmeasured":
        return replace(outcome, passes=[emulated])
    return replace(emulated, request=request, notes=outcome.notes)


def _answer(request: Request, progress: Progress) -> Outcome:
    own, shipped = session.stores()
    try:
        outcome = _obtain(request, own, shipped, progress)
    except SolutionError as error:
        outcome = Outcome(request, "refused", findings=error.findings)
    except UnavailableError as error:
        outcome = Outcome(request, "unmeasured", reason=str(error))
    outcome.notes += own.complaints + shipped.complaints
    return outcome


def _obtain(request: Request, own: Store, shipped: Store, progress: Progress) -> Outcome:
    if missing := request.subject.solution.missing:
        raise UnavailableError(missing)
    if request.emulated:
        return emulate(request, progress)
    if not request.on_gpu and settings.measuring() != "all":
        raise UnavailableError("GPULAB_MEASURE leaves out work on the CPU.")
    device = session.measuring_gpu() if request.on_gpu else None
    if request.on_gpu and device is None:
        return _without_gpu(request, own, shipped, progress)
    if settings.measuring() == "missing" and (found := stored(request, own, shipped, {})):
        return found
    traced = Traced(request, device)
    with turns.turn(traced.key):  # a chapter that wants the same figure waits, and then finds it
        return reusable(traced, own) or _measure(traced, own, progress)


def reusable(traced: Traced, store: Store) -> Outcome | None:
    """A sweep's finished point; or a benchmark from this build, so that the chapters agree."""
    start = settings.build_start() if traced.request.kind == "benchmark" else None
    earlier = _look_up(traced, store, "stored") if start or traced.request.reuse else None
    # These can be the doing of a busy machine, so they get another chance.
    if not earlier or timing.disturbance(earlier):
        return None
    if any(finding.kind in ("timeout", "crash") for finding in earlier.findings):
        return None
    if start is None:
        return earlier
    this_build = earlier.record and start < earlier.record.date <= now()
    return replace(earlier, origin="measured") if this_build else None


def _look_up(traced: Traced, store: Store, origin: Origin) -> Outcome | None:
    place = (traced.machine, traced.request.kind, traced.key)
    record = store.load(*place)
    if record is None:
        return None
    outcome = Outcome.of(traced.request, origin, record, store.path(*place))
    if "sources" in record.result:
        # The same text may have been measured from a file and now stand in a cell, a line lower.
        present = {source: asdict(source) for plan in traced.plans for source in plan.sources}
        sources = [present.get(Source.from_json(s), s) for s in record.result["sources"]]
        outcome.result = record.result | {"sources": sources}
    return outcome


def _measure(traced: Traced, store: Store, progress: Progress) -> Outcome:
    return recorded(traced, _ask(traced, progress), cpu.processor(), store)


def recorded(traced: Traced, reply: Reply, processor: Processor, store: Store) -> Outcome:
    request = traced.request
    record = Record(
        key=traced.key,
        kind=request.kind,
        title=request.title,
        date=now(),
        device=traced.device,
        processor=processor,
        software=reply.software,
        request=traced.identity,
        result=reply.result | {"printed": reply.printed, "elapsed": reply.seconds},
        findings=reply.findings,
    )
    outcome = Outcome.of(request, "measured", record, None)
    try:
        outcome.file = store.save(record)
    except OSError as error:
        outcome.notes.append(
            f"This measurement could not be saved in {store.folder}: {error.strerror}. "
            "Earlier ones are unharmed."
        )
    return outcome


def _ask(traced: Traced, progress: Progress) -> Reply:
    request, uses_libraries = traced.request, traced.uses_libraries
    message = traced.message(request.job)
    if not (request.own_worker or uses_libraries):
        return session.worker.ask(message, progress)
    # A worker takes its own turn, unless its start is part of what is measured.
    is_cold = request.job == "whole_run" or request.parameters.get("whole_program", False)
    message["has_turn"] = is_cold
    # BLAS's threads spin after computing a reference, and would slow a GPU library's launches.
    on_every_core = uses_libraries and not (request.subject.on_gpu and request.subject.lab_peer)
    with (
        turns.turn() if is_cold else nullcontext(),
        Worker(library_threads=cpu.cores() if on_every_core else 1) as worker,
    ):
        try:
            return worker.ask(message, progress)
        except UnavailableError as error:
            if GPU_REFUSED not in str(error):
                raise
            session.worker.stop()  # many clusters give a GPU to one process at a time
            return worker.ask(message, progress)


def stored(
    request: Request, own: Store, shipped: Store, traces: dict[Device, Traced]
) -> Outcome | None:
    """The stored measurement of the same plans, traced as they were on its GPU."""
    places: tuple[tuple[Store, Origin], ...] = ((own, "stored"), (shipped, "shipped"))
    refusal = None
    for store, origin in places:
        for device in store.devices():
            try:
                traces[device] = traces.get(device) or Traced(request, device)
            except SolutionError as error:  # a launcher may refuse one GPU and suit the next
                refusal = error
                continue
            if outcome := _look_up(traces[device], store, origin):
                return outcome
    if refusal and not traces:
        raise refusal
    return None


def _without_gpu(request: Request, own: Store, shipped: Store, progress: Progress) -> Outcome:
    traces: dict[Device, Traced] = {}
    return stored(request, own, shipped, traces) or _compile_only(
        next(iter(traces.values()), None) or Traced(request, session.target()), progress
    )


def _compile_only(traced: Traced, progress: Progress) -> Outcome:
    request = traced.request
    no_gpu = "GPULAB_MEASURE is none." if session.gpu() else session.gpu_or_reason()
    outcome = Outcome(request, "unmeasured", reason=f"{no_gpu} {NOT_STORED}")
    if request.subject.solution.peer or request.subject.is_python:  # nothing to compile
        return outcome
    try:
        reply = session.worker.ask(traced.message("validate"), progress)
    except UnavailableError as error:
        outcome.notes.append(str(error))
        return outcome
    if reply.findings:
        raise SolutionError(*reply.findings)
    outcome.result = reply.result
    fits = f"The code compiles, and its launches fit the {traced.machine.name}."
    outcome.reason = f"{fits} {outcome.reason}"
    return outcome
