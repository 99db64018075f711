"""A region is a stretch of memory that the harness can fill and inspect, wherever it is."""

import contextlib
import ctypes
import mmap
import zlib
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gpulab.machine import cpu

LARGE = 64 * 2**20  # bytes; the host treats anything larger in bulk
CHUNK = 2**20  # words


class Matches(NamedTuple):
    """Words that matched, counted from the region's start."""

    total: int
    first: int
    last: int


def random_bytes(count: int, seed: int) -> NDArray[np.uint8]:
    return np.random.SFC64(seed).random_raw(count // 8 + 1).view(np.uint8)[:count]


@dataclass(frozen=True)
class Region(ABC):
    address: int
    nbytes: int

    def part(self, offset: int, nbytes: int) -> Self:
        return replace(self, address=self.address + offset, nbytes=nbytes)

    @abstractmethod
    def fill(self, word: int) -> None: ...

    @abstractmethod
    def randomise(self, dtype: str, seed: int) -> None:
        """Floats uniform from -1 to 1, or bytes from 0 to 255."""

    @abstractmethod
    def write(self, values: NDArray[Any]) -> None:
        """Copy in a contiguous array of exactly this many bytes."""

    def refreshed_part(self) -> Self:
        """What to draw again of an already random region, so that no earlier answer is right."""
        return self

    @abstractmethod
    def find(self, mask: int, value: int, equal: bool) -> Matches:
        """The 32-bit words for which (word & mask == value) is `equal`."""

    @abstractmethod
    def checksum(self) -> int: ...

    @abstractmethod
    def read(self, dtype: str) -> NDArray[Any]: ...

    @abstractmethod
    def array(self, dtype: str) -> Any:
        """The region itself as a flat NumPy or CuPy array."""


class HostRegion(Region):
    def array(self, dtype: str) -> NDArray[Any]:
        memory = (ctypes.c_char * self.nbytes).from_address(self.address)
        return np.frombuffer(memoryview(memory), dtype)

    def fill(self, word: int) -> None:
        self.array("uint32").fill(word)

    def randomise(self, dtype: str, seed: int) -> None:
        values = self.array(dtype)
        if dtype == "uint8":
            values[...] = random_bytes(values.size, seed)
            return

        def draw(start: int) -> None:
            chunk = values[start : start + CHUNK]
            np.random.Generator(np.random.SFC64([seed, start])).random(dtype=chunk.dtype, out=chunk)
            chunk *= 2
            chunk -= 1

        if values.size <= CHUNK:
            draw(0)
            return
        with ThreadPoolExecutor(cpu.cores()) as pool:
            list(pool.map(draw, range(0, values.size, CHUNK)))

    def write(self, values: NDArray[Any]) -> None:
        self.array(values.dtype.name)[...] = values.reshape(-1)

    def refreshed_part(self) -> Self:
        # Drawing gigabytes again would take ten times as long as the work being timed.
        return self if self.nbytes <= LARGE else self.part(0, CHUNK)

    def find(self, mask: int, value: int, equal: bool) -> Matches:
        words, total, first, last = self.array("uint32"), 0, 0, 0
        for start in range(0, words.size, CHUNK):
            hits = np.flatnonzero(((words[start : start + CHUNK] & mask) == value) == equal)
            if hits.size:
                first = first if total else start + int(hits[0])
                total, last = total + hits.size, start + int(hits[-1])
        return Matches(total, first, last)

    def checksum(self) -> int:
        words = self.array("uint32")
        if self.nbytes > LARGE:  # the sums of its 4 KiB pages, which cost one fast pass
            pages = words[: words.size // 1024 * 1024].reshape(-1, 1024)
            words = np.append(pages.sum(axis=1, dtype=np.uint32), words[pages.size :])
        return zlib.crc32(words.data)

    def read(self, dtype: str) -> NDArray[Any]:
        return self.array(dtype).copy()


class HostAllocation:
    """Pages of their own, so that freeing them gives them back to the system at once."""

    def __init__(self, nbytes: int) -> None:
        try:
            self._pages = mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except (OSError, OverflowError):
            raise MemoryError from None
        with contextlib.suppress(AttributeError, OSError):  # as NumPy does for its large arrays
            self._pages.madvise(mmap.MADV_HUGEPAGE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(self._pages))
        self.region: Region = HostRegion(address, nbytes)

    def free(self) -> None:
        self._pages.close()
