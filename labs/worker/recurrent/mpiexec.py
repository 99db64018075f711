"""Timing the layer with MPI ranks, on this machine alone. No rank outlives the call."""

import fcntl
import importlib.util
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from gpulab import units
from gpulab.catalog.recurrent import STUDIED_SPLITS
from gpulab.errors import UnavailableError, fault
from gpulab.worker.recurrent import rank
from gpulab.worker.recurrent.sample import Sample

INSTALL = "Run `make install`, or `pip install mpi4py mpich`."
# Through these, a scheduler would have mpiexec start ranks on the job's other machines.
SCHEDULERS = ("SLURM_", "PBS_", "LSB_", "PE_", "SGE_", "LOADL_", "PMI_", "PMIX_", "HYDRA_")
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",  # as in a container, or on Colab
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",  # Open MPI: shared memory, and no network
    "OMPI_MCA_btl": "self,vader",
    "UCX_TLS": "self,sm",  # the same for MPICH
    "FI_PROVIDER": "shm",
}
LAST_WORDS = 600  # characters of what mpiexec printed


def find_mpiexec() -> str:
    """As mpi4py does, prefer the MPI that is installed beside this Python."""
    if importlib.util.find_spec("mpi4py") is None:
        raise UnavailableError(f"mpi4py is not installed. {INSTALL}")
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", "")]
    if found := shutil.which("mpiexec", path=os.pathsep.join(folders)):
        return found
    raise UnavailableError(f"mpiexec was not found. {INSTALL}")


def time_ranks(
    binary: bytes, samples: Sequence[Sample], seed: int, ranks: int, limit: float
) -> list[dict[str, Any]]:
    mpiexec, problems = find_mpiexec(), [asdict(sample.problem) for sample in samples]
    order = {"ranks": ranks, "problems": problems, "seed": seed, "limit": math.ceil(2 * limit)}
    with tempfile.TemporaryDirectory(prefix="gpulab-mpi-") as name:
        folder = Path(name)
        (folder / rank.LIBRARY).write_bytes(binary)
        (folder / rank.ORDER).write_text(json.dumps(order))
        program = [sys.executable, "-P", "-m", "mpi4py", "-m", rank.__name__, name]
        with (folder / rank.ORDER).open("r+") as lifeline:
            fcntl.flock(lifeline, fcntl.LOCK_EX)
            status, printed = _run([mpiexec, *_options(mpiexec, ranks), *program], limit)
        if not (folder / rank.TIMINGS).exists():
            ending = f"had not finished after {limit:g} s" if status is None else "stopped"
            what = f"MPI with {units.count(ranks, 'rank')} {ending}. {printed}".strip()
            if not (folder / rank.STARTED).exists():
                raise UnavailableError(f"{what}\nIs {mpiexec} from the MPI that mpi4py uses?")
            advice = "Does gpulab.check pass? If the machine is only slow, set GPULAB_PATIENCE=3."
            raise fault("timeout" if status is None else "crash", f"{what}\n{advice}")
        with np.load(folder / rank.OUTPUTS) as outputs:
            runs = zip(product(samples, STUDIED_SPLITS), outputs.values(), strict=True)
            for (sample, split), y in runs:
                sample.verify(y, f"{units.count(ranks, 'rank')} splitting the {split}")
        return list(json.loads((folder / rank.TIMINGS).read_text()))


def _options(mpiexec: str, ranks: int) -> list[str]:
    version = subprocess.run(
        [mpiexec, "--version"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    ).stdout
    if "HYDRA" in version:  # MPICH's launcher
        local = ["-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"]
    elif any(name in version for name in ("Open MPI", "OpenRTE")):
        local = ["--host", f"localhost:{ranks}", "--oversubscribe", "--bind-to", "none"]
    else:
        local = []
    return [*local, "-n", str(ranks)]


def _run(command: Sequence[str], limit: float) -> tuple[int | None, str]:
    """The exit status, or None if time ran out; and the last that it printed."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(SCHEDULERS)} | SETTINGS
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
        )
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _kill_tree(process)
        log.seek(0)
        return status, " ".join(log.read().decode(errors="replace").split())[-LAST_WORDS:]


def _kill_tree(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        process.kill()
        process.wait()
