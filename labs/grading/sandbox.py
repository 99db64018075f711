"""Confining a process: under bubblewrap where it works, and under limits everywhere."""

import contextlib
import importlib.util
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import psutil

from gpulab import units
from gpulab.emulator import compiler
from gpulab.grading import view
from gpulab.plan.libraries import Library
from gpulab.toolchain import blas
from gpulab.worker.client import Worker
from gpulab.worker.confined import LIBRARIES

MEMORY, DISK, PROCESSES = 4 * 2**30, 512 * 2**20, 200
HOME = Path("/tmp/gpulab")  # as the process sees it, under bubblewrap
# All else is left out, since an environment often holds passwords and tokens.
KEPT_SETTINGS = (
    "PATH",
    "CC",
    "CXX",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "DYLD_",
    "OPENBLAS_",
)
UNCONFINED = (
    "Submissions run with your rights: they can read and change your files, this course's "
    "solutions and hidden shapes included, and can use the network."
)


class Sandbox(contextlib.ExitStack):
    """For one process and its children. Nothing that they write outlasts it."""

    def __init__(self, private: Iterable[Path] = (), gpu: bool = False) -> None:
        super().__init__()
        self.confined = obstacle() is None
        self._private, self._gpu = list(private), gpu
        self._lent: list[str] = []
        self.home = HOME if self.confined else Path(self.enter_context(_scratch_folder()))

    def lend_emulator(self) -> None:
        """Its runtime, so that no submission waits for that to be built."""
        runtime = compiler.runtime()
        place = self.home / "cache" / "emulator" / compiler.fingerprint()[:20] / runtime.name
        if self.confined:
            self._lent += ["--ro-bind", str(runtime), str(place)]
        else:
            place.parent.mkdir(parents=True)
            shutil.copy(runtime, place)

    def lend_shared_memory(self) -> None:
        """A /dev/shm of its own, through which a DataLoader's workers pass their batches."""
        if self.confined:
            self._lent += [*["--size", str(DISK)] * _can_size_folders(), "--tmpfs", "/dev/shm"]

    def hide_libraries(self, but: Library | None = None) -> None:
        self._private += [] if but == "blas" else blas.mkl_files()
        for spec in filter(None, map(importlib.util.find_spec, set(LIBRARIES) - {but})):
            self._private += map(Path, spec.submodule_search_locations or ())

    def command(self, arguments: Sequence[str]) -> list[str]:
        python = [sys.executable, "-P", *arguments]
        if not self.confined:
            return ["sh", "-c", 'cd "$HOME" && exec "$@"', "sh", *python]
        return _bubblewrap([*view.mounts(self._private, self._gpu), *self._lent], python)

    def environment(self) -> dict[str, str]:
        return _environment(self.home)


class ConfinedWorker(Worker):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__()
        self._sandbox = sandbox

    def _command(self, replies: int) -> list[str]:
        parent = 0 if self._sandbox.confined else os.getpid()  # a namespace's first has no parent
        return self._sandbox.command(["-m", "gpulab.worker", str(replies), str(parent), "confined"])

    def _environment(self) -> dict[str, str]:
        return self._sandbox.environment()

    def _watch(self, process: "subprocess.Popen[bytes]") -> Callable[[], str | None]:
        return lambda: excess(process.pid)


def excess(pid: int) -> str | None:
    """The limit that a process and its descendants have passed, if any."""
    family, resident = [], 0
    with contextlib.suppress(psutil.Error):
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    for process in family:
        with contextlib.suppress(psutil.Error):
            resident += process.memory_info().rss
    if len(family) > PROCESSES + 4 * (os.cpu_count() or 1):  # compilers come in fours
        return f"it started over {PROCESSES} processes"
    return f"it used over {units.size(MEMORY)} of memory" if resident > MEMORY else None


@cache
def obstacle() -> str | None:
    """Why bubblewrap cannot be used here, if it cannot."""
    if not shutil.which("bwrap"):
        linux = " Install it: `sudo apt install bubblewrap`." * (sys.platform == "linux")
        return f"bubblewrap is not installed.{linux}"
    command = _bubblewrap(view.mounts((), False), [sys.executable, "-P", "-c", "import gpulab"])
    trial = subprocess.run(command, env=_environment(HOME), capture_output=True, errors="replace")
    complaint = trial.stderr.strip().rpartition("\n")[2]
    return f"bubblewrap does not work here ({complaint})." if trial.returncode else None


def _bubblewrap(mounts: list[str], program: list[str]) -> list[str]:
    return [
        shutil.which("bwrap") or "bwrap",
        # As the first process of its namespace, it cannot be stopped or killed by its children.
        *("--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--dev", "/dev"),
        *["--size", str(DISK)] * _can_size_folders(),
        *("--tmpfs", "/tmp", "--dir", str(HOME), *mounts),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(HOME), "--", *program),
    ]


@cache
def _can_size_folders() -> bool:
    return b"--size" in subprocess.run(["bwrap", "--help"], capture_output=True).stdout


def _environment(home: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name.startswith(KEPT_SETTINGS)}
    for name in (name for name in view.SEARCH_PATHS if os.environ.get(name)):
        parts = filter(None, os.environ[name].split(os.pathsep))
        kept[name] = os.pathsep.join(str(Path(part).absolute()) for part in parts)
    return kept | {
        **dict.fromkeys(("HOME", "TMPDIR"), str(home)),
        "GPULAB_CACHE": str(home / "cache"),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",  # so that a regrade traces the same plans
        "OPENBLAS_NUM_THREADS": "1",
    }


def _scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="gpulab-", ignore_cleanup_errors=True)
