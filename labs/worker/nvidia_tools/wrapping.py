"""Starting a replay under a tool, and collecting what became of it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import psutil

from gpulab import turns
from gpulab.errors import Finding, GpulabError, UnavailableError
from gpulab.worker import channel

POLL = 0.2  # seconds
WAITING_SIGN = "waiting"


def environment() -> dict[str, str]:
    """The tools write numbers in the way of the locale."""
    return os.environ | {"LC_ALL": "C"}


class Replay:
    """One process. `request` is a worker's, and `folder` is new, for this replay's files."""

    def __init__(self, tool: Sequence[str], request: dict[str, Any], folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        asked, self._reply_file = folder / "request.json", folder / "reply.json"
        asked.write_text(json.dumps(request | {"job": "replay"}))
        self._printed_file = folder / "printed.txt"
        program = [sys.executable, "-P", "-m", "gpulab.worker.nvidia_tools"]
        with self._printed_file.open("wb") as printed:
            self._process = subprocess.Popen(
                [*tool, *program, str(asked), str(self._reply_file), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=subprocess.STDOUT,
                env=environment(),
            )
        self._start = time.monotonic()
        self.overran = False
        self.reply: dict[str, Any] = {}  # stays empty if the replay never came to its end

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def wait(self, limit: float, has_enough: Callable[[], bool] = lambda: False) -> None:
        """Until it ends, or has done enough, or `limit` seconds after its start."""
        while self._process.poll() is None:
            if self._reply_file.with_name(WAITING_SIGN).exists():
                self._start = time.monotonic()
                channel.preparing(turns.WAITING)
            self.overran = time.monotonic() > self._start + limit
            if self.overran or has_enough():
                self._stop()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(POLL)
        with contextlib.suppress(FileNotFoundError):
            self.reply = json.loads(self._reply_file.read_bytes())

    def _stop(self) -> None:
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        child.kill()
            self._process.kill()
            self._process.wait()

    @property
    def status(self) -> int:
        return self._process.returncode

    @property
    def printed(self) -> str:
        return self._printed_file.read_text(errors="replace")

    @property
    def findings(self) -> list[Finding]:
        return [Finding.from_json(finding) for finding in self.reply.get("findings", [])]

    @property
    def finished(self) -> bool:
        """Whether every case ran to its end, and the tool then ended well."""
        return "result" in self.reply and not self.findings and self.status == 0

    def raise_own_error(self) -> None:
        """What stopped the replay itself, if that was neither the tool nor the solution."""
        if "unavailable" in self.reply:
            raise UnavailableError(self.reply["unavailable"])
        if "bug" in self.reply:
            raise GpulabError(f"The replay failed:\n{self.reply['bug']}")

    def last_words(self) -> str:
        lines = self.printed.strip().splitlines()
        return lines[-1].strip() if lines else f"it ended with status {self.status}"
