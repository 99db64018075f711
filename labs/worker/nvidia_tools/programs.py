"""Finding NVIDIA's two programs."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpulab.errors import UnavailableError

TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
INSTALL_FOLDERS = (
    "usr/local/cuda/bin",
    "usr/local/cuda-*/bin",
    "opt/cuda/bin",
    "opt/nvidia/nsight-compute/*",
    "usr/local/NVIDIA-Nsight-Compute*",
)
VERSION_LIMIT = 30  # seconds


class Installed(NamedTuple):
    path: str
    version: str


@dataclass(frozen=True)
class Tool:
    title: str  # as its --version gives it
    command: str
    variable: str

    def find(self) -> Installed:
        """Raises UnavailableError with the cause and the fix."""
        chosen = os.environ.get(self.variable)
        if chosen == "off":
            raise UnavailableError(f"{self.variable} is off. Unset it to use {self.title}.")
        for candidate in [chosen] if chosen else self._candidates():
            if (path := shutil.which(candidate)) and (version := self._version(path)):
                return Installed(path, version)
        if chosen:
            raise UnavailableError(
                f"{self.variable} is {chosen!r}, which does not run as {self.title}. Give the "
                f"path of {self.command}, or unset it."
            )
        raise UnavailableError(
            f"{self.title} ({self.command}) was not found. It comes with the CUDA toolkit: install "
            f"that (on a cluster, try `module load cuda`), or give its path in {self.variable}."
        )

    def _candidates(self) -> Iterator[str]:
        yield self.command
        for name in TOOLKIT_VARIABLES:
            if toolkit := os.environ.get(name):
                yield str(Path(toolkit, "bin", self.command))
        for folder in INSTALL_FOLDERS:
            yield from map(str, sorted(Path("/").glob(f"{folder}/{self.command}"), reverse=True))

    def _version(self, path: str) -> str | None:
        """None for another program of the same name: npm has an ncu too."""
        try:
            printed = subprocess.run(
                [path, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=VERSION_LIMIT,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired):
            return None
        found = re.search(rf"{self.title}.*?Version (\d+(?:\.\d+){{0,2}})", printed, re.DOTALL)
        return found[1] if found else None


NSIGHT = Tool("Nsight Compute", "ncu", "GPULAB_NCU")
SANITIZER = Tool("Compute Sanitizer", "compute-sanitizer", "GPULAB_SANITIZER")
