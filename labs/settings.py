"""The environment variables that change how gpulab measures."""

import math
import os

from gpulab.errors import UsageError
from gpulab.machine import cpu

MODES = ("all", "gpu", "missing", "none")


def measuring() -> str:
    """What is measured afresh; the rest is looked up or left out."""
    mode = os.environ.get("GPULAB_MEASURE") or "all"
    if mode not in MODES:
        raise UsageError(f"GPULAB_MEASURE is {mode!r}; it must be one of {', '.join(MODES)}.")
    return mode


def emulating() -> bool:
    choice = os.environ.get("GPULAB_EMULATOR") or "on"
    if choice not in ("on", "off"):
        raise UsageError(f"GPULAB_EMULATOR is {choice!r}; it must be on or off.")
    return choice == "on"


def build_start() -> str | None:
    """When the build that is running this notebook began, in the form of a measurement's date."""
    return os.environ.get("GPULAB_BUILD_START") or None


def chapters_at_once() -> int | None:
    """How many chapters a build may execute side by side, if that is not left to the machine."""
    name = "GPULAB_CHAPTERS_AT_ONCE"
    return math.ceil(min(_positive(name, 1), 1_000)) if os.environ.get(name) else None


def patience() -> float:
    """The factor on every time limit."""
    return _positive("GPULAB_PATIENCE", 1.0)


def cpu_seconds() -> float:
    """How long one whole run on the CPU may take in a notebook before it stops early."""
    return _positive("GPULAB_CPU_SECONDS", min(12.0 * cpu.cores(), 120.0))


def _positive(name: str, default: float) -> float:
    text = os.environ.get(name)
    try:
        value = float(text) if text else default
    except ValueError:
        value = math.nan
    if not value > 0:
        raise UsageError(f"{name} is {text!r}; it must be a positive number, such as 2.5.")
    return value
