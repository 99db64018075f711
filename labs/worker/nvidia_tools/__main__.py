"""`python -m gpulab.worker.nvidia_tools REQUEST REPLY OWNER`: the program that a tool wraps."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import psutil

from gpulab.files import write_atomically
from gpulab.worker.__main__ import answer


def die_with(owner: int) -> None:
    """The parent is the tool, which may outlive the worker that started it."""
    while psutil.pid_exists(owner):
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    request, reply, owner = sys.argv[1:]
    threading.Thread(target=die_with, args=(int(owner),), daemon=True).start()
    write_atomically(Path(reply), json.dumps(answer(json.loads(Path(request).read_bytes()))))


if __name__ == "__main__":
    main()
