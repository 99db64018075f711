"""Seconds for whole commands on the emulator, as a student with no GPU meets them."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from gpulab import project
from gpulab.builder.bootstrap import BUILD_EMULATOR

REPEATS = 3
ENDLESS = ("p < K; p++", "p < K; p += p % 2 == 0")
COMMANDS = {
    "check naive": ("check", "naive", None),
    "check shared": ("check", "shared", None),
    "count shared": ("count", "shared", None),
    "run naive --images 100": ("run --images 100", "naive", None),
    "check, with an endless loop": ("check", "naive", ENDLESS),
}


def environment(folder: Path) -> dict[str, str]:
    return os.environ | {"CUDA_VISIBLE_DEVICES": "", "GPULAB_CACHE": str(folder / "cache")}


def seconds(command: str, lab: str, edit: tuple[str, str] | None, folder: Path) -> float:
    """Of the reference with a fresh comment, so that no cache has this text."""
    kernels, solution = project.kernels_folder(), folder / f"{lab}.py"
    text = (kernels / f"{lab}.cu").read_text().replace(*edit or ("", ""))
    (folder / f"{lab}.cu").write_text(f"{text}// {uuid.uuid4()}\n")
    solution.write_text((kernels / solution.name).read_text())
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "gpulab", *command.split(), str(solution)],
        env=environment(folder),
        capture_output=True,
        text=True,
    )
    if done.returncode != bool(edit):
        raise SystemExit(done.stdout + done.stderr)
    return time.perf_counter() - start


def main() -> None:
    for label, command in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            empty = seconds(*command, Path(folder))
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-c", BUILD_EMULATOR], env=environment(Path(folder)), check=True
            )
            first, *later = (seconds(*command, Path(folder)) for _ in range(1 + REPEATS))
        print(
            f"{label:<30} empty cache {empty:.1f} s, first after make install {first:.1f} s, "
            f"after an edit {statistics.median(later):.1f} s"
        )


if __name__ == "__main__":
    main()
