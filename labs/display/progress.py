"""A line that says what is going on, for work that lasts, and goes away afterwards."""

import sys
import time
from typing import Any, Self

QUIET = 1.0  # seconds before anything is shown
INTERVAL = 0.25
METADATA = {"gpulab": {"progress": True}}  # the book's build drops outputs that carry this


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class ProgressLine:
    def __init__(self, title: str) -> None:
        self._title = title
        self._start = time.monotonic()
        self._next = self._start + QUIET
        self._handle: Any = None
        self._shown = False

    def __enter__(self) -> Self:
        return self

    def __call__(self, stage: str) -> None:
        if (now := time.monotonic()) >= self._next:
            self._next, self._shown = now + INTERVAL, True
            self._show(f"{self._title}, {now - self._start:.0f} s: {stage}")

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._show("")

    def _show(self, line: str) -> None:
        if in_notebook():
            display: Any = sys.modules["IPython.display"].display
            bundle = {"text/plain": line}
            if self._handle is None:
                self._handle = display(bundle, raw=True, metadata=METADATA, display_id=True)
            else:
                self._handle.update(bundle, raw=True, metadata=METADATA)
        elif sys.stderr.isatty():
            # Wrapping is off meanwhile, or \r could not reach the start of a long line.
            print(f"\r\033[K\033[?7l{line}\033[?7h", end="", file=sys.stderr, flush=True)
