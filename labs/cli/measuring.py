"""`gpulab check`, `run`, `profile` and `count`."""

import argparse
import ast
import contextlib
import json
import math
import sys
from pathlib import Path
from typing import Any

import gpulab
from gpulab.catalog.labs import FULL_BATCH
from gpulab.errors import UsageError

SOLUTION = "a reference's name (cpu, naive, shared, unroll, tuned, ...) or a .py file with forward"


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
    for parser in (run, profile):
        parser.add_argument("--images", type=int, metavar="N", help="default: 10,000")
    for parser in (check, profile, count):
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


def status(*results: Any) -> int:
    """0 passed, 1 findings, 2 when this machine could not run it."""
    return 1 if any(r.findings for r in results) else 0 if all(r.passed for r in results) else 2


def _report(result: Any, as_json: bool) -> int:
    print(json.dumps(result._json(), indent=1) if as_json else result)
    return status(result)


def _check(options: argparse.Namespace) -> int:
    with quiet(options.json):
        result = gpulab.check(
            options.solution, options.lab, sanitize=options.sanitize, **_keywords(options)
        )
    return _report(result, options.json)


def _count(options: argparse.Namespace) -> int:
    with quiet(options.json):
        result = gpulab.count(
            options.solution, options.lab, line=options.line, **_keywords(options)
        )
    return _report(result, options.json)


def _profile(options: argparse.Namespace) -> int:
    how = {"images": options.images, "whole_program": options.whole_program}
    with quiet(options.json):
        result = gpulab.profile(options.solution, options.lab, **how, **_keywords(options))
    if options.out:
        for path in result._save(options.out):
            print(f"Saved {path}", file=sys.stderr)
    code = _report(result, options.json)
    return 0 if result._counts and result._counts.passed else code  # they stood in


def quiet(as_json: bool) -> Any:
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
    return status(outcome)
