"""`gpulab sync` and `gpulab compile`: looking after the reference solutions."""

import argparse
from dataclasses import replace
from typing import Any

from gpulab import units
from gpulab.errors import SolutionError


def register(commands: Any) -> None:
    summary = "copy the reference solutions into their lab cells, replacing what is there"
    sync = commands.add_parser("sync", help=summary, description=summary)
    sync.add_argument("--check", action="store_true", help="only list the cells that differ")
    sync.set_defaults(handler=_sync)
    summary = "compile every reference kernel, or in a handout your own; needs no GPU"
    build = commands.add_parser("compile", help=summary, description=summary)
    build.add_argument(
        "--arch", type=int, action="append", help="such as 75 or 90; may be repeated"
    )
    build.set_defaults(handler=_compile)


def _sync(options: argparse.Namespace) -> int:
    from gpulab import project
    from gpulab.cells.notebook_files import course_notebooks
    from gpulab.cells.starters import refuse_in_handout
    from gpulab.cells.sync import synchronise
    from gpulab.errors import UsageError

    refuse_in_handout("sync copies the reference solutions into the lab cells")
    if not options.check and project.kernels_folder() != project.root() / "kernels":
        raise UsageError("sync overwrites lab cells, so it runs only in gpulab's own checkout.")
    differing = {p.name: synchronise(p, write=not options.check) for p in course_notebooks()}
    for name, labs in differing.items():
        if labs:
            print(f"{name}: {units.listing(labs)} {'out of step' if options.check else 'updated'}")
    return int(options.check and any(differing.values()))


def _compile(options: argparse.Namespace) -> int:
    from gpulab.cells.solution import CONV2D, references
    from gpulab.machine.gpu import GENERIC
    from gpulab.measure import kinds, session
    from gpulab.measure.request import Traced
    from gpulab.measure.subject import Subject

    subjects = [Subject.of(lab, None, {}) for lab in [*references(), *CONV2D]]
    for reason in dict.fromkeys(s.solution.missing for s in subjects if s.solution.missing):
        labs = [s.lab.name for s in subjects if s.on_gpu and s.solution.missing == reason]
        if labs:
            print(f"Left out {units.listing(labs)}. {reason}")
    for arch in options.arch or [session.target().arch]:
        device = replace(GENERIC, arch=arch, name=f"generic sm_{arch} GPU")
        for subject in (s for s in subjects if s.on_gpu and not s.solution.missing):
            reply = session.worker.ask(Traced(kinds.check(subject), device).message("validate"))
            if reply.findings:
                raise SolutionError(*reply.findings)
            for row in {row["kernel"]: row for row in reply.result["resources"]}.values():
                print(
                    f"sm_{arch}  {subject.version:<16}{row['kernel']:<16}"
                    f"{row['registers']:>4} registers, {row['spills']} bytes spilled"
                )
    return 0
