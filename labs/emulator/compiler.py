"""The host's C++ compiler, and the emulator's runtime built with it."""

import atexit
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gpulab import project
from gpulab.errors import UnavailableError
from gpulab.files import write_atomically
from gpulab.toolchain import host

HERE = Path(__file__).parent
LANGUAGE = ["-std=c++17", "-fno-exceptions", "-fsigned-char", "-fwrapv", "-fno-strict-aliasing"]

_building_runtime = threading.Lock()


@cache
def command() -> list[str]:
    return host.find("CXX", ("c++", "g++", "clang++"), "The emulator needs a C++ compiler.")


def run(arguments: Sequence[str], folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return host.run([*command(), *arguments], folder=folder)


@cache
def version() -> str:
    return run(["--version"]).stdout.partition("\n")[0]


def is_clang() -> bool:
    return "clang" in version()


@cache
def accepts(flag: str) -> bool:
    return run([flag, "-Werror", "-fsyntax-only", "-x", "c++", "-"]).returncode == 0


@cache
def fingerprint() -> str:
    """Of the compiler and of the emulator itself: whatever either made is kept under this."""
    files = [f for f in sorted(HERE.rglob("*.*")) if f.suffix in (".h", ".cpp", ".py")]
    files += sorted(HERE.with_name("toolchain").glob("*.cuh"))
    about = repr([command(), version(), os.uname().machine]).encode()
    return hashlib.sha256(b"".join([about, *(file.read_bytes() for file in files)])).hexdigest()


@cache
def folder() -> Path:
    """Where built code is kept: the cache or, if that cannot be written, a temporary folder."""
    kept = project.cache_folder() / "emulator" / fingerprint()[:20]
    try:
        kept.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=kept).close()
    except OSError:
        kept = Path(tempfile.mkdtemp(prefix="gpulab-"))
        atexit.register(shutil.rmtree, kept, ignore_errors=True)
    return kept


def keep(path: Path, content: bytes | str) -> None:
    try:
        write_atomically(path, content, executable=True)
    except OSError as error:
        raise UnavailableError(
            f"The emulator cannot write to {path.parent}: {error.strerror}. "
            "Name another folder in GPULAB_CACHE."
        ) from None


def runtime() -> Path:
    """The program that loads modules and runs plans."""
    path = folder() / "runtime"
    with _building_runtime, tempfile.TemporaryDirectory() as scratch:
        if not path.exists():
            flags = [*LANGUAGE, "-O2", "-w", "-fvisibility=hidden", "-rdynamic"]
            libraries = ["-ldl"] * (sys.platform == "linux")
            main = str(HERE / "runtime" / "main.cpp")
            done = run([*flags, main, "-o", "runtime", *libraries], Path(scratch))
            if done.returncode:
                raise UnavailableError(
                    f"{version()} cannot build the emulator, which takes g++ 11 or Clang 12 or "
                    f"later, on x86-64 or arm64. Name another in CXX.\n{done.stderr[:600]}"
                )
            keep(path, Path(scratch, "runtime").read_bytes())
    return path


def describe() -> str:
    runtime()
    return f"kernels run on the CPU, built by {version()}"
