"""Calling a launcher on stand-in arrays to get its plan."""

import gc
import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gpulab.errors import Finding, GpulabError, SolutionError, fault
from gpulab.machine.gpu import Device
from gpulab.plan import recorder
from gpulab.plan.arrays import NO_VALUES, Array
from gpulab.plan.model import Buffer, Plan

PACKAGE = Path(__file__).parents[1]


def trace(
    launcher: Callable[..., Any],
    buffers: Sequence[Buffer],
    device: Device,
    scalars: Sequence[Any] = (),
    options: Mapping[str, Any] | None = None,
) -> Plan:
    """Whatever goes wrong in the launcher is raised as a SolutionError that quotes its line."""
    arrays = [Array(index, buffer) for index, buffer in enumerate(buffers)]
    require_parameters(launcher, [buffer.name for buffer in buffers], scalars, options or {})
    plan = recorder.Recorder(device, list(buffers))
    token, collecting = recorder.active.set(plan), gc.isenabled()
    gc.disable()  # it would keep rescanning the tens of thousands of steps of a long plan
    try:
        launcher(*arrays, *scalars, **options or {})
    except SolutionError as error:
        finding = error.findings[0]
        raise SolutionError(Finding(finding.kind, finding.message + python_line(error))) from None
    except (Exception, SystemExit) as error:
        what = str(error) if isinstance(error, GpulabError) else f"{type(error).__name__}: {error}"
        if isinstance(error, TypeError) and Array.__name__ in what:
            raise fault("argument", f"{what}\n{NO_VALUES}{python_line(error)}") from None
        raise fault("launch", f"The launcher stopped with {what}{python_line(error)}") from None
    finally:
        recorder.active.reset(token)
        if collecting:
            gc.enable()
    return Plan(tuple(plan.buffers), tuple(plan.sources), tuple(plan.steps))


def require_parameters(
    launcher: Callable[..., Any],
    names: Sequence[str],
    scalars: Sequence[Any],
    options: Mapping[str, Any],
) -> None:
    signature = inspect.signature(launcher)
    try:
        signature.bind(*names, *scalars, **options)
    except TypeError as error:
        given = [*names, *map(repr, scalars)]
        given += [f"{name}={value!r}" for name, value in options.items()]
        raise fault(
            "argument",
            f"gpulab calls forward({', '.join(given)}), but this launcher takes "
            f"({', '.join(signature.parameters)}): {error}.",
        ) from None


def python_line(error: BaseException) -> str:
    """The last line of the reader's own Python that `error` passed through."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.line
        and PACKAGE not in Path(frame.filename).parents
        and "site-packages" not in Path(frame.filename).parts
    ]
    if not frames:
        return ""
    return f"\nIn {frames[-1].name}, Python line {frames[-1].lineno}:\n    {frames[-1].line}"
