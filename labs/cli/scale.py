"""`gpulab scale`: the scaling study of a recurrent layer, on this machine's cores."""

import argparse
from pathlib import Path
from typing import Any

from gpulab.catalog.recurrent import PANELS


def register(commands: Any) -> None:
    summary = "time a recurrent layer on more and more threads and MPI ranks"
    scale = commands.add_parser("scale", help=summary, description=summary)
    scale.add_argument(
        "solution",
        nargs="?",
        metavar="SOLUTION",
        help=f"a reference's name, or a .py file (default: your saved lab {PANELS.name})",
    )
    scale.add_argument(
        "--out", type=Path, metavar="DIR", help="also save it here; gpulab ships data/scaling"
    )
    scale.set_defaults(handler=_scale)


def _scale(options: argparse.Namespace) -> int:
    from gpulab import api, lesson
    from gpulab.store.folder import Store

    study = lesson.scaling(options.solution or api.solution(PANELS.name))
    print(study)
    if study._machines:
        print(study.departures(), study.projection(), sep="\n")
    if any(outcome.findings for outcome in study._live):
        return 1
    records = [outcome.record for outcome in study._live if outcome.record]
    for record in records if options.out else []:
        print(f"Saved {Store(options.out).save(record)}")
    return 0 if records else 2
