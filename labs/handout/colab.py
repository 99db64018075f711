"""Makes a handout's package work on a fresh Colab machine, without installing it.

A chapter's first cell runs this file before gpulab can be imported. As a script, it is the
`gpulab` command there.
"""

import importlib
import importlib.util
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

# These take a while to install, and only the report needs them.
RENDERING = ("jupyter-book", "myst-nb", "pydata-sphinx-theme", "sphinx-book-theme")
# Colab's builds of these suit its driver and each other, so pip may not replace them.
KEPT = ("torch", "cupy-cuda12x", "cupy-cuda13x", "numpy", "ipykernel", "ipython")


def set_up(folder: Path) -> None:
    _install_what_is_missing(folder, rendering=False)
    home = Path(tempfile.mkdtemp(prefix="gpulab-"))
    package, command = home / "gpulab", home / "bin" / "gpulab"
    package.mkdir()
    for part in (*(folder / "labs").glob("[!.]*"), folder / "kernels", folder / "data"):
        if not (package / part.name).exists():
            (package / part.name).symlink_to(part)
    command.parent.mkdir()
    script = shlex.join([sys.executable, "-P", str(folder / "labs" / "handout" / "colab.py")])
    command.write_text(f'#!/bin/sh\nexec {script} "$@"\n')
    command.chmod(0o755)

    sys.path.insert(0, str(home))
    for name, first in (("PYTHONPATH", home), ("PATH", command.parent)):  # for child processes
        os.environ[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))
    importlib.invalidate_caches()
    os.chdir(folder / "book")
    print(f"Working in {folder}. Your measurements are kept there.")


def _install_what_is_missing(folder: Path, rendering: bool) -> None:
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [Requirement(line) for line in project["dependencies"]]
    if importlib.util.find_spec("cupy") is None:
        cuda = runpy.run_path(str(folder / "labs" / "builder" / "bootstrap.py"))["detect_cuda"]()
        extra = project["optional-dependencies"].get(f"cuda{cuda}", [])
        needed += [Requirement(line) for line in extra if line.startswith("cupy")]
    missing = [
        str(r).partition(";")[0].strip()
        for r in needed
        if (r.marker is None or r.marker.evaluate()) and _is_missing(r, rendering)
    ]
    if not missing:
        return
    print(f"Installing {', '.join(missing)} ...", flush=True)
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as pins:
        pins.writelines(f"{name}=={version}\n" for name in KEPT if (version := _version(name)))
        pins.flush()
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", pins.name]
        done = subprocess.run([*pip, *missing], capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{done.stderr}\nInstalling failed, for the reason above. Run this cell again.")


def _is_missing(requirement: Requirement, rendering: bool) -> bool:
    version = _version(requirement.name)
    if requirement.name in RENDERING:  # another release would not read our settings
        return rendering and (version is None or version not in requirement.specifier)
    return version is None


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


if __name__ == "__main__":
    if sys.argv[1:2] in (["build"], ["submit"]):
        _install_what_is_missing(Path(__file__).parents[2], rendering=True)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "gpulab", *sys.argv[1:]])
