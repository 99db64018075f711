"""CUPTI's activity records: every kernel, copy and API call, with its start and end."""

import contextlib
import ctypes
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from gpulab.errors import UnavailableError
from gpulab.worker.activity import Activity

BUFFER = 8 * 2**20
DIRECTIONS = {"H": "host", "D": "device", "A": "array", "P": "peer"}


class Tracer:
    def __init__(self) -> None:
        self.sections: dict[str, list[Activity]] = {}
        self._records: list[Activity] = []
        self._since = 0
        try:
            from cuda.pathfinder import load_nvidia_dynamic_lib

            with contextlib.suppress(Exception):  # else cupti-python looks for it by itself
                load_nvidia_dynamic_lib("cupti")
            from cupti import cupti

            cupti.activity_register_callbacks(lambda: (BUFFER, 0), self._receive)
        except Exception as error:
            raise _unavailable(error) from None
        self._cupti, kind = cupti, cupti.ActivityKind
        self._domains = {
            kind.RUNTIME: cupti.CallbackDomain.RUNTIME_API,
            kind.DRIVER: cupti.CallbackDomain.DRIVER_API,
        }
        self._kinds = [kind.CONCURRENT_KERNEL, kind.MEMCPY, kind.MEMSET, *self._domains]
        self._api_name = cache(self._look_up_api_name)

    @contextlib.contextmanager
    def tracing(self, section: str) -> Iterator[None]:
        self._records = self.sections[section] = []
        try:
            for kind in self._kinds:
                self._cupti.activity_enable(kind)
        except Exception as error:
            raise _unavailable(error) from None
        yield
        self._cupti.activity_flush_all(1)
        for kind in self._kinds:
            self._cupti.activity_disable(kind)

    def forget_so_far(self) -> None:
        self._since = self._cupti.get_timestamp()

    def _receive(self, records: list[Any]) -> None:
        kinds = self._cupti.ActivityKind
        for record in records:
            if record.kind in self._domains:
                kind, name, lane = "api", self._api_name(record.kind, record.cbid), record.thread_id
            elif record.kind == kinds.CONCURRENT_KERNEL:
                kind, name, lane = "kernel", _demangled(record.name), record.stream_id
            elif record.kind == kinds.MEMCPY:
                kind, name, lane = "copy", self._copy_name(record.copy_kind), record.stream_id
            elif record.kind == kinds.MEMSET:
                kind, name, lane = "copy", "[memset]", record.stream_id
            else:
                continue
            if record.end > record.start > self._since:  # an unfinished record has no times
                self._records.append(Activity(kind, name, int(lane), record.start, record.end))

    def _look_up_api_name(self, kind: int, number: int) -> str:
        try:
            name = self._cupti.get_callback_name(self._domains[kind], number)
        except Exception:  # a call newer than this CUPTI
            return f"API call {number}"
        return re.sub(
            r"(_v\d+|_ptsz|_ptds)+$", "", name.decode() if isinstance(name, bytes) else name
        )

    def _copy_name(self, direction: int) -> str:
        name = self._cupti.ActivityMemcpyKind(direction).name  # such as HTOD
        return f"[copy {DIRECTIONS.get(name[0], '?')} to {DIRECTIONS.get(name[-1], '?')}]"


def _unavailable(error: Exception) -> UnavailableError:
    return UnavailableError(
        f"Profiling needs CUPTI, which did not start ({error}). `make install` adds cupti-python; "
        "CUPTI also refuses while another profiler is attached."
    )


@cache
def _demangled(symbol: str) -> str:
    with contextlib.suppress(OSError):
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
        demangle.restype = ctypes.c_char_p
        if symbol.startswith("_Z") and (name := demangle(symbol.encode(), None, None, None)):
            return str(name.decode())
    return symbol
