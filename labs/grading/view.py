"""What a confined process can see: the system, Python and gpulab's code, all read-only."""

import contextlib
import os
import shutil
import site
import sys
from collections.abc import Iterable
from pathlib import Path

from gpulab import project
from gpulab.emulator import compiler
from gpulab.errors import UnavailableError
from gpulab.toolchain import cc

PACKAGE = Path(__file__).parents[1]
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/alternatives"),
)
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "CUDA_PATH", "CUDA_HOME")


def mounts(private: Iterable[Path], gpu: bool) -> list[str]:
    """bubblewrap's options. What is `private` is covered, should it lie inside what is shown."""
    solutions = (project.kernels_folder(), project.data_folder(), PACKAGE / "course")
    covered = {path.resolve() for path in (*private, *solutions) if path.exists()}
    shown = {p for p in _needed(gpu) if p.exists() and p.resolve() not in covered}
    # A link can show a folder under two names, and then both need the cover.
    covers = {
        root / path.relative_to(root.resolve())
        for root in shown
        for path in covered
        if path.is_relative_to(root.resolve())
    }
    shown = {p for p in shown if not _comes_with(p, shown, covers)}
    options, sealed = [], []
    for path in sorted(shown | covers, key=lambda path: len(path.parts)):
        if path in shown:
            options += ["--ro-bind", str(path), str(path)]
        elif _comes_with(path, shown, covers) and path.is_dir():
            options += ["--tmpfs", str(path)]
            sealed += ["--remount-ro", str(path)]
        elif _comes_with(path, shown, covers):
            options += ["--ro-bind", os.devnull, str(path)]
    for device in [*Path("/dev").glob("nvidia*"), *Path("/dev").glob("dxg")] if gpu else ():
        options += ["--dev-bind", str(device), str(device)]
    return options + sealed


def _comes_with(path: Path, shown: set[Path], covers: set[Path]) -> bool:
    """Whether a folder above it shows it."""
    return next((above in shown for above in path.parents if above in shown | covers), False)


def _needed(gpu: bool) -> set[Path]:
    paths = [*SYSTEM, sys.prefix, sys.base_prefix, sys.executable, str(PACKAGE), *["/sys"] * gpu]
    paths += [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)
    paths += [part for name in SEARCH_PATHS for part in os.environ.get(name, "").split(os.pathsep)]
    for find in (cc.compiler, compiler.command):
        with contextlib.suppress(UnavailableError):
            program = Path(shutil.which(find()[0]) or "").resolve()
            paths += [str(program.parent.with_name(part)) for part in ("bin", "lib", "libexec")]
            paths += [str(program.parent.with_name(part)) for part in ("include", "lib64")]
    given = {Path(path).absolute() for path in paths if path}
    return given | {path.resolve() for path in (*given, Path(__file__).resolve().parents[1])}
