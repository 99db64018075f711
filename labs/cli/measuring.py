"""`gpulab check`, `run`, `profile`, `count` and `bench`."""

import argparse
import ast
import contextlib
import json
import math
import sys
from pathlib import Path
from typing import Any

import gpulab
from gpulab.catalog.labs import CONVOLUTIONS, FULL_BATCH
from gpulab.errors import UsageError

SOLUTION = "a reference's name (cpu, naive, shared, unroll, tuned, ...) or a .py file with forward"
ON_GPU = [lab.name for lab in CONVOLUTIONS if lab.runs_on == "gpu"]
CPU_IMAGES = 1_000


def register(commands: Any) -> None:
    check = _command(commands, "check", _check, "check a solution against float64")
    run = _command(commands, "run", _run, "classify the test images with the whole network")
    profile = _command(commands, "profile", _profile, "trace a solution's kernels and API calls")
    count = _command(commands, "count", _count, "count lanes, sectors and conflicts for each line")
    for parser in (check, run, profile, count):
        parser.add_argument("solution", metavar="SOLUTION", help=SOLUTION)
        parser.add_argument("--lab", help="the lab whose rules apply")
        parser.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="a launcher's keyword"
        )
    bench = _command(commands, "bench", _bench, "time solutions beside the libraries and the floor")
    bench.add_argument(
        "solutions", nargs="*", metavar="SOLUTION", help=f"{SOLUTION} (default: all)"
    )
    for parser in (run, profile, bench):
        parser.add_argument("--images", type=int, metavar="N", help="default: 10,000")
    for parser in (check, profile, count, bench):
        parser.add_argument("--json", action="store_true", help="print JSON")
    check.add_argument("--sanitize", action="store_true", help="add compute-sanitizer, on a GPU")
    count.add_argument("--line", type=int, metavar="N", help="draw the accesses of this line")
    profile.add_argument("--out", type=Path, metavar="DIR", help="save the trace and the .ncu-rep")
    run.add_argument("--weights", type=Path, metavar="F", help="an .npz of weights")
    profile.add_argument(
        "--whole-program", action="store_true", help="trace a whole run, from a cold start"
    )


def _command(commands: Any, name: str, handler: Any, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(handler=handler)
    return parser


def _keywords(options: argparse.Namespace) -> dict[str, Any]:
    keywords = {}
    for setting in options.set:
        name, equals, text = setting.partition("=")
        if not equals or not name.isidentifier():
            raise UsageError(f"--set takes NAME=VALUE, as in --set tile=8; not {setting!r}.")
        if name in ("lab", "images", "weights", "whole_program", "sanitize", "line"):
            raise UsageError(f"--set is for a launcher's keywords. Use --{name.replace('_', '-')}.")
        try:
            keywords[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            keywords[name] = text
    return keywords


def _status(*results: Any) -> int:
    """0 passed, 1 findings, 2 when this machine could not run it."""
    return 1 if any(r.findings for r in results) else 0 if all(r.passed for r in results) else 2


def _report(result: Any, as_json: bool) -> int:
    print(json.dumps(result._json(), indent=1) if as_json else result)
    return _status(result)


def _check(options: argparse.Namespace) -> int:
    with _quiet(options.json):
        result = gpulab.check(
            options.solution, options.lab, sanitize=options.sanitize, **_keywords(options)
        )
    return _report(result, options.json)


def _count(options: argparse.Namespace) -> int:
    with _quiet(options.json):
        result = gpulab.count(
            options.solution, options.lab, line=options.line, **_keywords(options)
        )
    return _report(result, options.json)


def _profile(options: argparse.Namespace) -> int:
    how = {"images": options.images, "whole_program": options.whole_program}
    with _quiet(options.json):
        result = gpulab.profile(options.solution, options.lab, **how, **_keywords(options))
    if options.out:
        for path in result._save(options.out):
            print(f"Saved {path}", file=sys.stderr)
    status = _report(result, options.json)
    return 0 if result._counts and result._counts.passed else status  # they stood in


def _quiet(as_json: bool) -> Any:
    """A launcher's own prints must not end up inside the JSON."""
    return contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout)


def _run(options: argparse.Namespace) -> int:
    from gpulab.api import with_progress
    from gpulab.display.result import provenance
    from gpulab.display.runs import Runs
    from gpulab.measure import kinds
    from gpulab.measure.session import gpu
    from gpulab.measure.subject import Subject

    subject = Subject.of(options.solution, options.lab, _keywords(options))
    images = FULL_BATCH if options.images is None else options.images
    request = kinds.whole_run(subject, images, options.weights, math.inf)
    # Asked for a run, we make one. A stored one is for what the emulator cannot do.
    outcome = with_progress(request.emulation) if request.emulation and not gpu() else None
    if outcome is None or outcome.origin == "unmeasured":
        outcome = with_progress(request)
    if "accuracy" in outcome.result:
        for seconds in outcome.result["op_times"] if outcome.passed else ():
            print(f"Op Time: {seconds:.6f}")
        print(f"Correctness: {outcome.result['accuracy']:.4f}", flush=True)
        if outcome.origin == "emulated":  # the label must stay with the figures
            print("These are the emulator's times on this CPU, and not a GPU's.", flush=True)
        elif outcome.origin != "measured":
            print(provenance(outcome), flush=True)
    if not (outcome.origin == "emulated" and outcome.passed):
        print(Runs([outcome]), file=sys.stderr)
    return _status(outcome)


def _bench(options: argparse.Namespace) -> int:
    from gpulab import lesson
    from gpulab.display.floor import Floor
    from gpulab.measure.subject import Subject

    with _quiet(options.json):
        names = options.solutions or [*ON_GPU, "simd"]
        subjects = {name: Subject.of(name, None, {}) for name in names}
    if not any(subject.lab.is_convolution for subject in subjects.values()):
        peers = [peer.name for subject in subjects.values() for peer in subject.lab.peers]
        return _bench_one_problem([*names, *peers], options)
    with _quiet(options.json):
        on_cpu = [name for name in names if not subjects[name].on_gpu]
        on_gpu = [name for name in names if name not in on_cpu]
        versions = _benchmarks([*on_gpu, "cudnn"], options.images)
        cpu_images = CPU_IMAGES if options.images is None else options.images
        cpu_versions = _benchmarks(["torch-conv", *on_cpu] if on_cpu else [], cpu_images)
        probes = _benchmarks(["gpu-copy", "library-copy", "fma-peak"], None)
    ours, library, arithmetic = probes.values()
    floor = Floor(library, arithmetic, versions["cudnn"]._images or FULL_BATCH)
    tables = [table for table in (versions | {"floor": floor}, cpu_versions) if table]
    comparisons = [gpulab.compare(*table.values()) for table in tables]
    comparable = ours.seconds and library.seconds and ours._machine == library._machine
    share = (library.seconds or 0) / (ours.seconds or 1) if comparable else None
    if options.json:
        report = {
            name: b._json() | {"speed_up": comparison._speed_up(b) if b.passed else None}
            for table, comparison in zip(tables, comparisons, strict=True)
            for name, b in table.items()
        }
        report |= {name: b._json() for name, b in probes.items()}
        print(json.dumps({"benchmarks": report, "copy_share": share}, indent=1))
    else:
        print(*comparisons, lesson.bandwidth(ours, library), sep="\n\n")
        if share:
            print(f"The copy kernel reaches {share:.1%} of CUDA's copy.")
    return _status(*versions.values(), *cpu_versions.values(), *probes.values())


def _bench_one_problem(names: list[str], options: argparse.Namespace) -> int:
    with _quiet(options.json):
        versions = _benchmarks(names, options.images)
    comparison = gpulab.compare(*versions.values())
    report = {
        name: b._json() | {"speed_up": comparison._speed_up(b) if b.passed else None}
        for name, b in versions.items()
    }
    print(json.dumps({"benchmarks": report}, indent=1) if options.json else comparison)
    return _status(*versions.values())


def _benchmarks(names: list[str], images: int | None) -> dict[str, Any]:
    return {name: gpulab.benchmark(name, images=images) for name in dict.fromkeys(names)}
