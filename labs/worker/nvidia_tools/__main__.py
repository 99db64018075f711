"""`python -m gpulab.worker.nvidia_tools REQUEST REPLY OWNER`: the program that a tool wraps."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import psutil

from gpulab import turns
from gpulab.files import write_atomically
from gpulab.worker.__main__ import answer
from gpulab.worker.nvidia_tools.wrapping import WAITING_SIGN


def die_with(owner: int) -> None:
    """The parent is the tool, which may outlive the worker that started it."""
    while psutil.pid_exists(owner):
        time.sleep(0.5)
    os._exit(1)


def wait_for_turn(sign: Path) -> None:
    """While `sign` exists, the replay's time limit does not run."""
    import cupy  # noqa: F401  (now, so that no other chapter waits for it)

    sign.touch()
    turns.take()
    sign.unlink()


def main() -> None:
    request, reply, owner = sys.argv[1:]
    threading.Thread(target=die_with, args=(int(owner),), daemon=True).start()
    asked = json.loads(Path(request).read_bytes())
    if turns.is_due() and not asked.get("has_turn"):
        wait_for_turn(Path(reply).with_name(WAITING_SIGN))
    write_atomically(Path(reply), json.dumps(answer(asked)))


if __name__ == "__main__":
    main()
