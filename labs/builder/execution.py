"""Running one chapter's cells. Whatever goes wrong ends up in the notebook's outputs."""

import asyncio
import logging
import re
import signal
import tempfile
import time
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeVar

from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode, v4

from gpulab.builder.contents import Page
from gpulab.builder.journal import Figure, labs_used, must_run_again, read_journal
from gpulab.builder.kernel import last_words, running_kernel, stop_kernel
from gpulab.builder.notebooks import EXPECTS_ERROR, code_cells, read_source, tags
from gpulab.errors import BadFileError, UnavailableError

STARTUP_SECONDS = 300  # importing from a cluster's network file system can take minutes
TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
T = TypeVar("T")

# nbclient logs what it also raises, and we report that in our own words.
_SILENT = logging.Logger("gpulab.builder", logging.CRITICAL)


@dataclass(frozen=True)
class Run:
    page: Page
    notebook: NotebookNode | None  # None when the source could not be read
    errors: list[str]
    figures: list[Figure] = field(default_factory=list)
    seconds: float = 0.0
    labs_used: set[str] = field(default_factory=set)
    must_run_again: bool = False


def execute(page: Page, cell_seconds: int, settings: Mapping[str, str]) -> Run:
    """Run `page` in a fresh kernel whose environment also has `settings`."""
    return until_stopped(execution(page, cell_seconds, settings))


def until_stopped(work: Awaitable[T]) -> T:
    """Ctrl-C, or a scheduler's SIGTERM, cancels the work, which takes its kernels along."""

    async def cancellable() -> T:
        task = asyncio.current_task()
        assert task is not None
        for stop_signal in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(stop_signal, task.cancel)
        return await work

    try:
        return asyncio.run(cancellable())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


async def execution(
    page: Page, cell_seconds: int, settings: Mapping[str, str], cores: set[int] | None = None
) -> Run:
    try:
        notebook = read_source(page.source)
    except BadFileError as error:
        return Run(page, None, [str(error)])
    if not code_cells(notebook):
        return Run(page, notebook, [])

    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="gpulab-") as folder, tempfile.TemporaryFile() as log:
        journal = Path(folder) / "journal.jsonl"
        settings = {**settings, "GPULAB_JOURNAL": str(journal)}
        await _run_in_kernel(notebook, page.source.parent, cell_seconds, settings, log, cores)
        figures, used = read_journal(journal), labs_used(journal)
        again = must_run_again(journal)
    for cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
    return Run(page, notebook, errors_in(notebook), figures, time.monotonic() - start, used, again)


def errors_in(notebook: NotebookNode) -> list[str]:
    """One line for each cell that failed. Cells count from 1, prose included."""
    return [
        f"Cell {number}: {output.ename}: {_first_line(output.evalue)}".removesuffix(": ")
        for number, cell in enumerate(notebook.cells, 1)
        for output in cell.get("outputs", ())
        if output.output_type == "error"
        and (EXPECTS_ERROR not in tags(cell) or output.ename in ("DeadKernel", "TimeLimit"))
    ]


async def _run_in_kernel(
    notebook: NotebookNode,
    folder: Path,
    cell_seconds: int,
    settings: Mapping[str, str],
    log: BinaryIO,
    cores: set[int] | None,
) -> None:
    task = asyncio.current_task()
    assert task is not None
    async with running_kernel(folder, settings, log, cores) as manager:
        client = NotebookClient(
            notebook,
            manager,
            log=_SILENT,
            timeout=cell_seconds,
            allow_errors=True,
            record_timing=False,
        )
        client.kc = channels = manager.client()
        channels.allow_stdin = False
        channels.start_channels()
        try:
            try:
                await channels.wait_for_ready(timeout=STARTUP_SECONDS)
            except RuntimeError as error:
                raise UnavailableError(
                    f"The Jupyter kernel did not start ({error}). "
                    f"Check that ipykernel is installed in this Python.{last_words(log)}"
                ) from None
            finished = await _run_cells(client, log)
        finally:
            channels.stop_channels()
        if task.cancelling():  # nbclient reports a cancellation as a dead kernel
            raise asyncio.CancelledError
        if not finished:  # a kernel that is still in its cell would ignore a polite request
            await stop_kernel(manager, at_once=True)


async def _run_cells(client: NotebookClient, log: BinaryIO) -> bool:
    """Whether the kernel lasted to the end."""
    for index, cell in enumerate(client.nb.cells):
        try:
            await client.async_execute_cell(cell, index)
        except DeadKernelError:
            name = "DeadKernel"
            message = (
                "Python died in this cell, so the cells below did not run. "
                "The usual causes are running out of memory and a crash in compiled code."
            ) + last_words(log)
        except CellTimeoutError:
            name = "TimeLimit"
            message = (
                f"This cell was stopped after {client.timeout} s, so the cells below did not run. "
                "Look for an endless loop, or raise `timeout` in _config.yml."
            )
        else:
            continue
        cell.outputs.append(v4.new_output("error", ename=name, evalue=message, traceback=[message]))
        return False
    return True


def _is_progress(output: NotebookNode) -> bool:
    if output.output_type != "display_data":
        return False
    return not any(output.data.values()) or bool(output.metadata.get("gpulab", {}).get("progress"))


def _first_line(message: str) -> str:
    return TERMINAL_COLOURS.sub("", message).strip().partition("\n")[0]
