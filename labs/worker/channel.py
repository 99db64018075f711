"""The worker's end of its line to the client: one JSON object a line."""

import json
import math
import threading
from typing import Any, TextIO

COMPILE_LIMIT = 60.0
SET_UP_LIMIT = 180.0  # importing PyTorch from a cluster's file system takes a while

GPU_REFUSED = "The GPU cannot be used at present"

_stream: TextIO | None = None
_sending = threading.Lock()


def connect(stream: TextIO) -> None:
    global _stream
    _stream = stream


def send(message: dict[str, Any]) -> None:
    if _stream:
        with _sending:
            _stream.write(json.dumps(message) + "\n")
            _stream.flush()


def preparing(stage: str, headline: str | None = None) -> None:
    """Announce gpulab's own work. If it overruns or dies, the machine is to blame.

    From a `headline` on, the reader is shown that in place of each stage.
    """
    send({"stage": stage, "limit": SET_UP_LIMIT, "theirs": False, "headline": headline})


def waiting(stage: str) -> None:
    """Announce a wait for somebody else's work, which has limits of its own."""
    send({"stage": stage, "limit": math.inf, "theirs": False})


def running(stage: str, limit: float) -> None:
    """Announce work on the solution. If it overruns or dies, that is a finding."""
    send({"stage": stage, "limit": limit, "theirs": True})
