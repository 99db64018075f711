"""Making a process of gpulab's fit to start a loader's workers, and to be killed with them."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from functools import cache, reduce
from multiprocessing import resource_tracker
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from gpulab.errors import UnavailableError

# Python's own tracker of named semaphores, which ends when the last process has closed its pipe.
JANITOR = (
    "import shutil, sys; from multiprocessing.resource_tracker import main; "
    "main(int(sys.argv[1])); shutil.rmtree(sys.argv[2], ignore_errors=True)"
)


@cache
def prepare() -> None:
    """For a process that is thrown away afterwards: it changes that process for good."""
    _start_janitor()
    multiprocessing.set_start_method("spawn", force=True)  # the one method that every system has
    setattr(ForkingPickler, "reducer_override", _by_value)  # noqa: B010
    warnings.filterwarnings("ignore", "This DataLoader will create")  # a sweep means to
    try:
        import torch
    except ImportError:
        raise UnavailableError("PyTorch is not installed. Run `make install`.") from None
    torch.set_num_threads(1)  # the other cores are the loader's


def _start_janitor() -> None:
    """A killed process group would take its tracker with it, and leave its files behind."""
    scratch = Path(tempfile.mkdtemp(prefix="gpulab-"))
    theirs, ours = os.pipe()
    subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", JANITOR, str(theirs), str(scratch)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[theirs],
        start_new_session=True,
    )
    os.close(theirs)
    # As multiprocessing itself hands a tracker to a spawned child.
    setattr(resource_tracker._resource_tracker, "_fd", ours)  # noqa: B010
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)


def _by_value(pickler: ForkingPickler, thing: Any) -> Any:
    """pickle sends a class as its name, which a new process cannot look up if a cell defined it."""
    if isinstance(thing, type | FunctionType) and not _importable(thing):
        return pickle.loads, (cloudpickle.dumps(thing),)
    return NotImplemented


def _importable(thing: Any) -> bool:
    home = sys.modules.get(thing.__module__)
    found = reduce(lambda at, name: getattr(at, name, None), thing.__qualname__.split("."), home)
    return found is thing and thing.__module__ != "__main__"
