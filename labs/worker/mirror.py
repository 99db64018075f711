"""A copy of a workspace in a file, for another process to work on.

The two never share memory, so whatever that process leaves running cannot change an input or an
output while it is being judged.
"""

import ctypes
import math
import mmap
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from gpulab.plan.model import Buffer, Memory
from gpulab.worker.regions import HostRegion, Region
from gpulab.worker.workspace import Allocator, Workspace, span_of

PAGES = 2**16  # a multiple of every system's page size
PIECE = 2**30  # bytes; one read or write takes no more than 2 GiB


def layout(buffers: Sequence[Buffer]) -> list[int]:
    """Where each buffer starts, guard bands included; and last, the file's size."""
    starts = [0]
    for buffer in buffers:
        starts.append(starts[-1] + math.ceil(span_of(buffer) / PAGES) * PAGES)
    return starts


class Mirror(ExitStack):
    """One file for all the buffers, since there may be more of them than descriptors."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        if hasattr(os, "memfd_create"):
            self.descriptor = os.memfd_create("gpulab")
            self.callback(os.close, self.descriptor)
        else:
            self.descriptor = self.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
        *self.starts, self._size = layout(workspace.buffers)

    def send(self) -> None:
        os.ftruncate(self.descriptor, self._size)
        for start, piece in self._pieces():
            if os.pwrite(self.descriptor, piece, start) < len(piece):
                raise MemoryError

    def receive(self) -> None:
        for start, piece in self._pieces():
            os.preadv(self.descriptor, [piece], start)

    def _pieces(self) -> Iterator[tuple[int, memoryview]]:
        for start, span in zip(self.starts, self._workspace.spans, strict=True):
            whole = memoryview(span.array("uint8"))
            yield from ((start + at, whole[at : at + PIECE]) for at in range(0, len(whole), PIECE))


def mapped(descriptor: int, buffers: Sequence[Buffer]) -> Allocator:
    """For the other process: allocates these buffers, in turn, where the mirror has them."""
    *starts, size = layout(buffers)
    pages, places = mmap.mmap(descriptor, size), iter(starts)
    base = ctypes.addressof(ctypes.c_char.from_buffer(pages))

    class Part:
        def __init__(self, memory: Memory, nbytes: int) -> None:
            self.region: Region = HostRegion(base + next(places), nbytes)

        def free(self) -> None:
            pages.close()

    return Part
