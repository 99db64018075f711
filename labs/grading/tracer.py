"""The confined process that runs a submission's Python. It prints plans, or a finding, as JSON."""

import json
import os
import resource
import sys
from functools import cache
from typing import Any

import gpulab
from gpulab.catalog.labs import LABS, problem_from_json
from gpulab.cells.notebooks import LabCells, load
from gpulab.cells.solution import Solution
from gpulab.errors import Finding, GpulabError, SolutionError
from gpulab.machine.gpu import Device
from gpulab.measure.subject import Subject
from gpulab.worker import confined


def _companion(lab: str, cells: LabCells | None) -> Solution:
    return load(cells) if cells else Solution(lab=lab, missing="No notebook has its cells.")


def _traced(request: dict[str, Any]) -> dict[str, Any]:
    cells, device = LabCells.from_json(request["cells"]), Device(**request["device"])
    others = {other["lab"]: LabCells.from_json(other) for other in request["companions"]}
    gpulab.solution = cache(lambda lab: _companion(lab, others.get(lab)))
    try:
        subject = Subject(load(cells), LABS[cells.lab], {})
        problems = map(problem_from_json, request["problems"])
        return {"plans": [subject.plan(problem, device).dumps() for problem in problems]}
    except SolutionError as error:
        return {"finding": error.findings[0].to_json()}
    except GpulabError as error:
        return {"finding": Finding("launch", str(error)).to_json()}


def main() -> None:
    request = json.load(sys.stdin)
    replies = os.fdopen(os.dup(1), "w")
    for stream in (1, 2):  # whatever the submission prints
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    confined.restrict()
    confined.lower(resource.RLIMIT_CPU, request["seconds"])
    replies.write(json.dumps(_traced(request)))
    replies.flush()
    os._exit(0)  # without waiting for any thread that the submission started


if __name__ == "__main__":
    main()
