"""Running a program that a deadline cannot wait for."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gpulab import settings
from gpulab.errors import UnavailableError

LAST_LINES, LAST_BYTES = 4, 1_000


def run_briefly(command: Sequence[str], folder: Path, seconds: float) -> str:
    """Returns the last that it printed. Nothing that it started outlives it."""
    limit = seconds * settings.patience()
    # A file and not a pipe, which a child that stayed behind would keep open.
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            process.wait(limit)
        except subprocess.TimeoutExpired:
            raise UnavailableError(
                f"It was stopped after {limit:g} s. GPULAB_PATIENCE=3 allows three times as long."
            ) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - LAST_BYTES))
        return " ".join(log.read().decode(errors="replace").strip().splitlines()[-LAST_LINES:])
