"""The functions of lab rnn-panels, called through ctypes."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_int, c_size_t, c_void_p

from gpulab import units
from gpulab.catalog.recurrent import PANELS, Recurrence
from gpulab.errors import fault
from gpulab.plan.model import Plan, Source

SPLITS = {"either": 0, "batch": 1, "units": 2}
Addresses = Sequence[int | None]  # of y, c, x, w_ih, w_hh, b_ih, b_hh and h0


class Range(ctypes.Structure):
    _fields_ = (("first", c_size_t), ("end", c_size_t))


_LAYER = [*[c_void_p] * 8, *[c_size_t] * 5]
SIGNATURES = {
    "recurrent_forward": (c_int, [*_LAYER, c_size_t]),
    "new_layer": (c_void_p, _LAYER),
    "panel_units": (c_size_t, [c_size_t]),
    "pack": (None, [c_void_p, Range]),
    "step": (None, [c_void_p, c_size_t, Range, Range]),
}
NO_ROOM = "There is no room for the packed weights."


def source_of(plan: Plan) -> Source:
    if len(plan.sources) != 1 or plan.sources[0].language != "c":
        raise fault("launch", f"The launcher of lab {PANELS.name} must call one C module.")
    return plan.sources[0]


class Native:
    def __init__(self, library: ctypes.CDLL) -> None:
        if missing := [name for name in SIGNATURES if not hasattr(library, name)]:
            raise fault(
                "compile",
                f"The C of lab {PANELS.name} no longer exports {units.listing(missing)}. Keep "
                "the given functions' names and parameters, and do not make them static.",
            )
        for name, (result, parameters) in SIGNATURES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, parameters
        self._library, self.pack, self.step = library, library.pack, library.step
        self._free = ctypes.CDLL(None).free

    def panel_units(self, problem: Recurrence) -> int:
        return int(self._library.panel_units(problem.G))

    def panels(self, problem: Recurrence) -> int:
        return -(-problem.H // self.panel_units(problem))

    def forward(self, arrays: Addresses, p: Recurrence, threads: int, split: str) -> None:
        use_threads(self._library, threads)
        if not self._library.recurrent_forward(*arrays, p.T, p.B, p.I, p.H, p.G, SPLITS[split]):
            raise MemoryError(NO_ROOM)

    @contextmanager
    def layer(self, arrays: Addresses, p: Recurrence) -> Iterator[int]:
        """The first argument of `pack` and `step`."""
        if not (address := self._library.new_layer(*arrays, p.T, p.B, p.I, p.H, p.G)):
            raise MemoryError(NO_ROOM)
        try:
            yield address
        finally:
            self._free(c_void_p(address))


def use_threads(library: ctypes.CDLL, threads: int) -> None:
    if hasattr(library, "omp_set_num_threads"):  # the compiler may have no OpenMP
        library.omp_set_num_threads(threads)
