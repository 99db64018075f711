"""The emulator's counts beside Nsight Compute's, on the same plans.

`record` needs a GPU, and writes counts/ncu.json. `table` needs none, and prints Markdown.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gpulab
from gpulab.catalog.bandwidth import Fill, Gather, Move
from gpulab.catalog.labs import LABS
from gpulab.catalog.problem import Problem
from gpulab.errors import BadFileError, GpulabError, UnavailableError
from gpulab.files import read_text, write_atomically
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds, session
from gpulab.measure.engine import obtain
from gpulab.measure.request import Case, Request, Traced
from gpulab.measure.subject import Subject
from gpulab.plan.model import Launch
from gpulab.store.record import now
from gpulab.worker.nvidia_tools.nsight import Report, number

FORMAT, VERSION = "gpulab-counter-totals", 1
FOLDER = Path(__file__).with_name("counts")
RECORDING = FOLDER / "ncu.json"
FLOATS, THREADS = 2**14, 256

PATTERNS = {
    ("global", "requests"): "l1tex__t_requests_pipe_lsu_mem_global_op_{}.sum",
    ("global", "sectors"): "l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum",
    ("shared", "requests"): "smsp__inst_executed_op_shared_{}_pred_on_any.sum",
    ("shared", "wavefronts"): "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum",
    ("shared", "conflicts"): "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum",
}
METRICS = {
    f"{space} {operation} {quantity}": pattern.format(short)
    for operation, short in (("load", "ld"), ("store", "st"))
    for (space, quantity), pattern in PATTERNS.items()
}

Totals = dict[str, Counter[str]]  # by kernel, then by the keys of METRICS


class Experiment(NamedTuple):
    subject: Subject
    problem: Problem

    def digest(self) -> str:
        return self.subject.plan(self.problem, GENERIC).digest()


def experiments() -> dict[str, Experiment]:
    micro = gpulab.cuda(FOLDER / "microkernels.cu")

    def strided(y: gpulab.Array, x: gpulab.Array, stride: int) -> None:
        micro.strided(y.size // THREADS, THREADS, (y, x, stride))

    def misaligned(y: gpulab.Array, x: gpulab.Array) -> None:
        micro.misaligned(y.size // THREADS, THREADS, (y, x, y.size))

    def banked(y: gpulab.Array, x: gpulab.Array, width: int = 1, stride: int = 1) -> None:
        kernel = micro[f"banked<float{width if width > 1 else ''}, {stride}>"]
        kernel(y.size // width // THREADS, THREADS, (y, x))

    def broadcast(y: gpulab.Array, value: float) -> None:
        micro.broadcast(y.size // THREADS, THREADS, (y, value))

    def of(launcher: Callable[..., None], lab: str, problem: Problem, **options: int) -> Experiment:
        return Experiment(Subject.of(launcher, lab, options), problem)

    move, strides = Move(FLOATS), (1, 2, 4, 8, 32)
    return {
        **{
            f"{name}, {layer}": Experiment(Subject.of(name, None, {}), problem)
            for name in ("naive", "shared", "unroll")
            for layer, problem in LABS[name].timed(1, 0).items()
        },
        **{f"stride {s}": of(strided, "gpu-stride", Gather(FLOATS, s)) for s in strides},
        "misaligned start": of(misaligned, "gpu-copy", move),
        **{f"bank stride {s}": of(banked, "gpu-copy", move, stride=s) for s in (1, 2, 4, 32, 33)},
        "broadcast": of(broadcast, "gpu-write", Fill(FLOATS)),
        **{f"{4 * w}-byte accesses": of(banked, "gpu-copy", move, width=w) for w in (2, 4)},
    }


def record(destination: Path) -> None:
    device = session.gpu()
    if device is None:
        raise UnavailableError(str(session.gpu_or_reason()))
    session.worker.stop()  # the GPU may admit one process at a time
    cases, launches, digests = [], [], {}
    for label, (subject, problem) in experiments().items():
        only = [Case(label, problem)]
        traced = Traced(Request("proof", "replay", subject, lambda _, only=only: only), device)
        message, (plan,) = traced.message("replay"), traced.plans
        cases += message["cases"]
        launches.append({i: s.name for i, s in enumerate(plan.steps) if isinstance(s, Launch)})
        digests[label] = plan.digest()
    options = ("--metrics", ",".join(METRICS.values()), "--apply-rules", "no")
    with tempfile.TemporaryDirectory(prefix="gpulab-") as folder:
        steps = [list(of_case) for of_case in launches]
        report = Report(message | {"cases": cases}, steps, options, Path(folder))
        rows = iter(report.metrics())
    recorded = {
        label: {"plan": digest, "kernels": {name: _totals(next(rows)) for name in names.values()}}
        for (label, digest), names in zip(digests.items(), launches, strict=True)
    }
    about = {"gpu": device.name, "ncu": report.version, "date": now(), "metrics": METRICS}
    content = {"format": FORMAT, "version": VERSION, **about, "experiments": recorded}
    write_atomically(destination, json.dumps(content, indent=1) + "\n")
    print(f"Recorded {len(recorded)} experiments in {destination}.")


def _totals(row: dict[str, str]) -> dict[str, int]:
    totals = {}
    for name, metric in METRICS.items():
        if (value := number(row.get(metric))) is None:
            raise UnavailableError(f"Nsight Compute gave no value for {metric}.")
        totals[name] = round(value)
    return totals


def load(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(file))
        usable = (content["format"], content["version"]) == (FORMAT, VERSION)
    except (ValueError, KeyError, TypeError):
        usable = False
    if not usable:
        raise BadFileError(f"{file} is not version {VERSION} of {FORMAT}. Record it again.")
    return dict(content)


def emulated(experiment: Experiment) -> Totals:
    outcome = obtain(kinds.counts(experiment.subject, {"only": experiment.problem}), lambda _: None)
    if not outcome.passed:
        raise GpulabError(outcome.reason or outcome.findings[0].message)
    totals: Totals = {}
    for kernel in outcome.result["kernels"]:
        total = totals.setdefault(kernel["kernel"], Counter())
        for access in kernel["accesses"]:
            kind = f"{access['space']} {access['operation']}"
            total[f"{kind} requests"] += access["requests"]
            unit = "sectors" if access["space"] == "global" else "wavefronts"
            total[f"{kind} {unit}"] += access["cost"]
            total[f"{kind} conflicts"] += access["cost"] - access["least"]
    return totals


def compared(label: str, recording: dict[str, Any]) -> dict[str, dict[str, tuple[int, int]]]:
    """By kernel and quantity: the emulator's count, and ncu's."""
    experiment, recorded = experiments()[label], recording["experiments"].get(label, {})
    if recorded.get("plan") != experiment.digest():
        raise BadFileError(f"The recording is not of the present code of {label}. Record it again.")
    ours = emulated(experiment)
    return {
        kernel: {name: (ours[kernel][name], theirs[name]) for name in METRICS}
        for kernel, theirs in recorded["kernels"].items()
    }


def table(file: Path) -> None:
    recording, rows = load(file), {}
    for label in experiments():
        kernels = compared(label, recording)
        rows |= {label + f", `{k}`" * (len(kernels) > 1): pairs for k, pairs in kernels.items()}
    print(
        f"{recording['gpu']}, Nsight Compute {recording['ncu']}, {recording['date'][:10]}. "
        "One figure means that both agree; otherwise it is emulator / ncu."
    )
    for space in ("global", "shared"):
        names = [name for name in METRICS if name.startswith(space)]
        headings = [name.removeprefix(f"{space} ").capitalize() for name in names]
        print(f"\n| {space.capitalize()} memory | {' | '.join(headings)} |")
        print("|---|" + "--:|" * len(names))
        for label, pairs in rows.items():
            if any(any(pairs[name]) for name in names if name.endswith("requests")):
                print(f"| {label} | {' | '.join(_cell(*pairs[name]) for name in names)} |")


def _cell(ours: int, theirs: int) -> str:
    if ours == theirs:
        return f"{ours:,}"
    return f"{ours:,} / {theirs:,}" + (f" ({ours / theirs - 1:+.1%})" if theirs else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=("record", "table"))
    parser.add_argument("file", nargs="?", type=Path, default=RECORDING)
    options = parser.parse_args()
    try:
        (record if options.command == "record" else table)(options.file)
    except GpulabError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
