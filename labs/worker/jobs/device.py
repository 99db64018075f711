"""Which GPU is here."""

from dataclasses import asdict
from typing import Any

from gpulab.worker.gpu.probe import find_device


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    result.update(asdict(find_device()))
