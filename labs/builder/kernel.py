"""A Jupyter kernel in this very Python, which does not outlive its chapter."""

import os
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

# A socket's path is limited to about 100 bytes, and a cluster's TMPDIR can be longer than that.
LONGEST_SOCKET_FOLDER = 60
LAST_WORDS = 2_000  # bytes
PATH_VARIABLES = ("PYTHONPATH", "GPULAB_STORE", "GPULAB_CACHE")


class _ThisPython(KernelSpecManager):
    """Ignores installed kernels: the reader's `python3` may belong to another environment."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*launch, "--HistoryManager.enabled=False"], language="python")


@asynccontextmanager
async def running_kernel(
    folder: Path, settings: Mapping[str, str], log: BinaryIO, cores: set[int] | None
) -> AsyncIterator[AsyncKernelManager]:
    """Start a kernel in `folder`, on `cores` if given, with `settings` added to its environment.

    Its own output goes to `log`, since even a healthy kernel can print a traceback as it ends.
    """
    parent = None if len(tempfile.gettempdir()) <= LONGEST_SOCKET_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="gpulab-", dir=parent) as sockets:
        manager = AsyncKernelManager(
            kernel_spec_manager=_ThisPython(),
            transport="ipc",
            ip=f"{sockets}/kernel",
            connection_file=f"{sockets}/kernel.json",
        )
        finished = False
        try:
            await manager.start_kernel(
                cwd=str(folder), env=_environment(settings), stdout=log, stderr=log
            )
            if cores and sys.platform == "linux":
                os.sched_setaffinity(manager.provisioner.pid, cores)  # type: ignore[union-attr]
            yield manager
            finished = True
        finally:
            await stop_kernel(manager, at_once=not finished)


def last_words(log: BinaryIO) -> str:
    size = os.fstat(log.fileno()).st_size
    tail = os.pread(log.fileno(), LAST_WORDS, max(0, size - LAST_WORDS))
    words = tail.decode(errors="replace").strip()
    return f"\nIt last printed:\n{words}" if words else ""


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    environment = {**os.environ, **settings}
    environment.pop("MPLBACKEND", None)  # any backend but the kernel's own loses the plots
    for name in PATH_VARIABLES:  # the kernel starts in another folder
        if environment.get(name):
            paths = environment[name].split(os.pathsep)
            environment[name] = os.pathsep.join(str(Path(path).absolute()) for path in paths)
    return environment


async def stop_kernel(manager: AsyncKernelManager, at_once: bool) -> None:
    if not manager.has_kernel:
        return
    # A worker in a process group of its own would survive the kernel, and keep the GPU.
    descendants = []
    if pid := getattr(manager.provisioner, "pid", None):
        with suppress(psutil.Error):
            descendants = psutil.Process(pid).children(recursive=True)
    try:
        if not at_once and await manager.is_alive():
            await _let_exit(manager)
        await manager.shutdown_kernel(now=True)
    finally:
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()


async def _let_exit(manager: AsyncKernelManager) -> None:
    """As a cell would ask. After a shutdown request, ipykernel's threads often deadlock."""
    channels = manager.client()
    try:
        channels.start_channels(iopub=False, stdin=False, hb=False, control=False)
        channels.execute("get_ipython().ask_exit()", silent=True)
        await manager.finish_shutdown()  # which ends it by a signal if it takes too long
    finally:
        channels.stop_channels()
