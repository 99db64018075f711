"""`python -m gpulab.worker FD PARENT [confined]` answers requests from standard input on FD."""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import resource
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from gpulab import turns
from gpulab.errors import BadFileError, SolutionError, UnavailableError
from gpulab.worker import channel, confined
from gpulab.worker.versions import software


def answer(request: dict[str, Any]) -> dict[str, Any]:
    reply: dict[str, Any] = {"result": {}, "findings": []}
    try:
        job = importlib.import_module(f"gpulab.worker.jobs.{request['job']}")
        job.run(request, reply["result"])
    except SolutionError as error:
        reply["findings"] = [finding.to_json() for finding in error.findings]
    except (UnavailableError, BadFileError) as error:
        return {"unavailable": str(error)}
    except MemoryError as error:  # CuPy's, for the GPU, is one too
        return {"unavailable": f"There is too little free memory for this work. {error}"}
    except Exception as error:
        if "cuda" in type(error).__name__.lower() or "CUDA error" in str(error):
            cause = str(error).partition("\n")[0]
            return {"unavailable": f"{channel.GPU_REFUSED} ({cause}). Is someone else using it?"}
        return {"bug": traceback.format_exc()}
    finally:
        turns.give_up()
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)  # the solution's printf
    return {**reply, "software": software()}


def die_with(parent: int) -> None:
    """A killed notebook must not leave an endless kernel on a shared GPU."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    channel.connect(os.fdopen(int(sys.argv[1]), "w"))
    if "confined" in sys.argv[3:]:
        confined.restrict()
    threading.Thread(target=die_with, args=(int(sys.argv[2]),), daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # core files fill a student's disk quota
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # when memory ends, kill us first
    # The collector would pause timed runs, and double the time that a long plan takes to load.
    gc.disable()
    for line in sys.stdin:
        channel.send(answer(json.loads(line)))
        gc.collect(0)  # all that the request made, since nothing has been promoted


if __name__ == "__main__":
    main()
