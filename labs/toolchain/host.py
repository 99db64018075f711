"""Finding and running this machine's own compilers."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpulab.errors import UnavailableError


def find(variable: str, usual: Sequence[str], complaint: str) -> list[str]:
    """The command that `variable` names or, if it is not set, the first of the usual ones."""
    chosen = shlex.split(os.environ.get(variable, ""))
    for command in [chosen] if chosen else [[name] for name in usual]:
        if shutil.which(command[0]):
            return command
    raise UnavailableError(
        f"{complaint} Install one (`sudo apt install build-essential`, or "
        f"`xcode-select --install` on a Mac), or name yours in the variable {variable}."
    )


def run(
    command: Sequence[str], text: str = "", folder: Path | None = None
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command,
        input=text,
        cwd=folder,
        capture_output=True,
        errors="replace",
        env={**os.environ, "LC_ALL": "C"},
    )
    if "No space left on device" in done.stderr:
        raise UnavailableError(f"The disk that holds {tempfile.gettempdir()} is full.")
    return done
