"""Compiling one source by itself, as its cell is run."""

from typing import Any

from gpulab.machine.gpu import Device
from gpulab.plan.model import Source
from gpulab.worker import channel
from gpulab.worker.program import compile_unit


def run(request: dict[str, Any], result: dict[str, Any]) -> None:
    source = Source.from_json(request["source"])
    channel.running("compiling", channel.COMPILE_LIMIT)
    compile_unit((source, (), ()), Device(**request["device"]), request["emulating"])
