"""Brings a checkout's `.venv` up to date. The Makefile runs this file before every target.

Nothing is installed yet when it runs, so it uses the standard library alone.
"""

import argparse
import fcntl
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

VENV = Path(".venv")
RECEIPT = VENV / "gpulab-install.json"
SET_ASIDE = Path("_build", "previous-venv")
BUILD_EMULATOR = "from gpulab.emulator import compiler; compiler.runtime()"

NO_DRIVER = "none"
REQUIREMENTS = {
    "12": "requirements-cuda12.txt",
    "13": "requirements-cuda13.txt",
    NO_DRIVER: "requirements-compile.txt",
}
UNRESOLVED_REQUIREMENTS = "requirements-cuda12-profiler.txt"
FIRST_DRIVER = {"12": 525, "13": 580}
FIRST_CAPABILITY_OF_13 = 7.5
LAST_CAPABILITY_OF_12 = 9.0  # of CUDA 12.6, which PyTorch's CUDA 12 build fixes


@dataclass(frozen=True)
class Install:
    """What `.venv` holds, or should hold."""

    cuda: str
    overridden: bool  # by CUDA=, which later runs then keep to
    torch_index: str
    requirements: str  # a hash
    folder: str


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", default="")
    parser.add_argument("--torch-index", default="")
    parser.add_argument("--cuda12-torch-index", required=True)
    options = parser.parse_args()
    if options.cuda not in ("", "12", "13", "auto"):
        sys.exit(f"CUDA={options.cuda} is not a choice. Give CUDA=12, CUDA=13 or CUDA=auto.")
    if options.cuda in FIRST_DRIVER and platform.system() != "Linux":
        sys.exit("CUDA needs Linux. Leave CUDA= out: the book builds from stored measurements.")

    with _sole_install():
        present = _read_receipt()
        wanted = choose(options.cuda, options.torch_index, present)
        if present is None or replace(present, overridden=wanted.overridden) != wanted:
            fallback = options.cuda12_torch_index if wanted.cuda == "12" else ""
            _install(wanted, present, wanted.torch_index or fallback)
        if present != wanted:
            RECEIPT.write_text(json.dumps(asdict(wanted)))
        _compile_ahead()


def choose(asked: str, torch_index: str, present: Install | None) -> Install:
    if asked in FIRST_DRIVER:
        cuda, overridden = asked, True
    elif present and present.overridden and asked != "auto":
        cuda, overridden = present.cuda, True
    else:
        cuda, overridden = detect_cuda(), False
        if cuda == NO_DRIVER and present and asked != "auto":
            cuda = present.cuda  # a login node must not undo what its GPU nodes need
    if present and present.cuda == cuda and asked != "auto":
        torch_index = torch_index or present.torch_index
    return Install(cuda, overridden, torch_index, _hash_requirements(cuda), str(Path.cwd()))


def detect_cuda() -> str:
    """The newest CUDA that both the driver and every card support."""
    search_path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/lib/wsl/lib"])
    program = shutil.which("nvidia-smi", path=search_path)
    if program is None:
        return NO_DRIVER
    query = [program, "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=60, check=True)
        cards = [line.split(",") for line in answer.stdout.strip().splitlines()]
        driver = min(int(version.split(".")[0]) for version, _ in cards)
        capabilities = [float(capability) for _, capability in cards]
    except (OSError, ValueError, subprocess.SubprocessError):
        print("nvidia-smi reports no working GPU. To install for one anyway, give CUDA=12 or 13.")
        return NO_DRIVER
    if driver >= FIRST_DRIVER["13"] and min(capabilities) >= FIRST_CAPABILITY_OF_13:
        return "13"
    needed = FIRST_DRIVER["12" if min(capabilities) <= LAST_CAPABILITY_OF_12 else "13"]
    if driver >= needed:
        return "12"
    print(f"NVIDIA driver {driver} is too old to measure on this GPU: it needs {needed} or later.")
    return NO_DRIVER


def _hash_requirements(cuda: str) -> str:
    files = ["requirements.txt", REQUIREMENTS[cuda]] + [UNRESOLVED_REQUIREMENTS] * (cuda == "12")
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    texts = [Path(file).read_text(encoding="utf-8") for file in files]
    return hashlib.sha256(json.dumps([project, texts]).encode()).hexdigest()


def _read_receipt() -> Install | None:
    try:
        receipt = Install(**json.loads(RECEIPT.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    with suppress(OSError):  # two nodes of a cluster may reach one folder by different paths
        if Path(receipt.folder).samefile("."):
            receipt = replace(receipt, folder=str(Path.cwd()))
    # The choice of CUDA outlives a Python that was removed or upgraded.
    return receipt if (VENV / "bin" / "python").exists() else replace(receipt, folder="")


def _must_start_afresh(wanted: Install, present: Install | None) -> bool:
    """pip cannot turn one CUDA's CuPy or PyTorch into another's: their files overlap."""
    other = "13" if wanted.cuda == "12" else "12"
    if any(VENV.glob(f"lib/*/site-packages/cupy_cuda{other}x-*")):
        return True
    if present and (present.torch_index, present.folder) != (wanted.torch_index, wanted.folder):
        return True
    return not (VENV / "bin" / "python").exists() or not (VENV / "bin" / "pip").exists()


def _install(wanted: Install, present: Install | None, torch_index: str) -> None:
    purpose = "a machine with no GPU" if wanted.cuda == NO_DRIVER else f"CUDA {wanted.cuda}"
    print(f"Setting up {VENV} for {purpose}. The first time takes a few minutes.", flush=True)
    pip = [str(VENV / "bin" / "python"), "-m", "pip", "install"]
    steps = []
    if torch_index:
        steps.append([*pip, "--index-url", torch_index, _torch_pin()])
    steps.append([*pip, "-r", "requirements.txt", "-r", REQUIREMENTS[wanted.cuda], "-e", "."])
    if wanted.cuda == "12":
        steps.append([*pip, "--no-deps", "-r", UNRESOLVED_REQUIREMENTS])
    try:
        with _fresh_venv() if _must_start_afresh(wanted, present) else nullcontext():
            for step in steps:
                subprocess.run(step, check=True)
    except subprocess.CalledProcessError as error:
        cuda = "" if wanted.cuda == NO_DRIVER else f" CUDA={wanted.cuda}"
        sys.exit(
            f"Setting up failed, for the reason above, in: {' '.join(error.cmd)}\n"
            f"If this machine is offline, run `make install{cuda}` in this folder on one that is "
            "not, such as the cluster's login node. docs/install.md has more."
        )


def _compile_ahead() -> None:
    """What first use would wait for. If this fails, that use tries again, and says why."""
    # pip compiles no bytecode for an editable package, and the grader's processes cannot write it.
    for arguments in (["-m", "compileall", "-q", "labs"], ["-c", BUILD_EMULATOR]):
        subprocess.run([VENV / "bin" / "python", *arguments], capture_output=True, check=False)


def _torch_pin() -> str:
    lines = Path("requirements.txt").read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if line.startswith("torch=="))


@contextmanager
def _fresh_venv() -> Iterator[None]:
    """Replace `.venv` with an empty one, and put the old one back if filling it fails."""
    python = os.path.realpath(sys.executable)  # this may be the Python of the one about to move
    shutil.rmtree(SET_ASIDE, ignore_errors=True)
    if VENV.exists():
        shutil.move(VENV, SET_ASIDE)
    try:
        subprocess.run([python, "-m", "venv", str(VENV)], check=True)
        yield
    except BaseException:
        shutil.rmtree(VENV, ignore_errors=True)
        if SET_ASIDE.exists():
            shutil.move(SET_ASIDE, VENV)
        raise
    shutil.rmtree(SET_ASIDE, ignore_errors=True)


@contextmanager
def _sole_install() -> Iterator[None]:
    SET_ASIDE.parent.mkdir(exist_ok=True)
    with (SET_ASIDE.parent / ".install-lock").open("w") as lock:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


if __name__ == "__main__":
    main()
