"""Telling the build, if one is listening, what a chapter does. builder/journal.py reads it."""

import json
import os
from pathlib import Path
from typing import Any


def is_kept() -> bool:
    return bool(os.environ.get("GPULAB_JOURNAL"))


def note(entry: dict[str, Any]) -> None:
    if is_kept():
        with Path(os.environ["GPULAB_JOURNAL"]).open("a") as stream:
            stream.write(json.dumps(entry) + "\n")


def run_again() -> None:
    """This chapter rests on something that the build cannot watch, so a rebuild must execute it."""
    note({"again": True})
