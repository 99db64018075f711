"""The hardware counters of one launch of each kernel in each case."""

import base64
import math
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from gpulab.machine.gpu import Device
from gpulab.plan.model import Launch, Source
from gpulab.toolchain.diagnostics import FILE
from gpulab.worker.nvidia_tools import summary
from gpulab.worker.nvidia_tools.line_table import LineTable
from gpulab.worker.nvidia_tools.nsight import Report, Row, representatives
from gpulab.worker.task import Case, Task


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    task = Task(request, result)
    assert task.device
    for case in task.cases:
        task.bind(case)
    chosen = [representatives(case.program.plan) for case in task.cases]
    sources = list(dict.fromkeys(s for case in task.cases for s in case.program.plan.sources))
    result.update(sources=[asdict(source) for source in sources], kernels=[])
    if not any(chosen):
        return
    with tempfile.TemporaryDirectory(prefix="gpulab-") as folder:
        options = _options(sources, Path(folder))
        report = Report(request, [list(steps) for steps in chosen], options, Path(folder))
        figures = iter(report.with_instructions())
        result["version"] = report.version
        result["attached"] = {".ncu-rep": base64.b64encode(report.file.read_bytes()).decode()}
    for case, steps in zip(task.cases, chosen, strict=True):
        for step, launches in steps.items():
            launch = case.program.plan.steps[step]
            assert isinstance(launch, Launch)
            source = sources.index(case.program.plan.sources[launch.source])
            row = {"case": case.label, "source": source, "launches": launches}
            result["kernels"].append(row | _kernel(case, launch, task.device, *next(figures)))


def _options(sources: list[Source], folder: Path) -> list[str]:
    options = [word for section in summary.SECTIONS for word in ("--section", section)]
    options += ["--metrics", ",".join(summary.METRICS)]
    # For the report's own source page. All sources have one name, so only a lone one can go in.
    if len({source.text for source in sources}) == 1:
        (folder / FILE).write_text(sources[0].text, encoding="utf-8")
        options += ["--import-source", "yes", "--source-folders", str(folder)]
    return options


def _kernel(
    case: Case, launch: Launch, device: Device, metrics: Row, instructions: list[Row]
) -> dict[str, Any]:
    module = case.program.modules[launch.source]
    line_at = partial(LineTable(module.binary).line, module.functions[launch.name].symbol)
    resources = next(
        row
        for row in case.program.resources(device)
        if (row["kernel"], row["threads"]) == (launch.name, math.prod(launch.block))
    )
    return {
        "description": case.problem.describe(),
        "kernel": launch.name,
        "blocks": math.prod(launch.grid),
        "possible_occupancy": resources["occupancy"],
        **{name: resources[name] for name in ("threads", "limit", "spills", "local")},
        **summary.whole_launch(metrics),
        **summary.by_line(instructions, line_at),
    }
