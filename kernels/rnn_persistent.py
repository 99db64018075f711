# lab: rnn-persistent
import math
from pathlib import Path

import gpulab
from gpulab import Array

persistent = gpulab.cuda(Path(__file__).with_name("rnn_persistent.cu"))
THREADS = 256  # few enough that each may have 255 registers
MOST_QUADS = 8  # they take 128 of those


def layout(H: int, G: int, members: int, sequences: int) -> tuple[dict[str, int], int] | None:
    """The kernel's macros and bytes of shared memory, or None if `members` blocks are too few."""
    tiles = math.ceil(math.ceil(H / members) * G / 4)
    units = tiles * 4 // G
    if units > THREADS:
        return None
    slices = min(THREADS // tiles, math.ceil(H / 4), 32)
    quads = math.ceil(H / (4 * slices))
    each = 16 * slices * (quads + tiles)  # one sequence's part of struct Shared
    room = gpulab.device().shared_per_block // each
    # A thread finishes at most one unit, and receives at most 32 letters.
    sequences = min(sequences, room, THREADS // units, 32 * THREADS // H)
    if quads > MOST_QUADS or sequences < 1:
        return None
    macros = {"MEMBERS": math.ceil(H / units), "UNITS": units, "SEQUENCES": sequences}
    return macros | {"SLICES": slices, "QUADS": quads}, sequences * each


def forward(
    y: Array,
    x: Array,
    w_ih: Array,
    w_hh: Array,
    b_ih: Array,
    b_hh: Array,
    h0: Array,
    c0: Array | None = None,  # only an LSTM has one
    c: Array | None = None,  # where to leave its last cell state
    members: int = 1,  # the fewest blocks to split the units among
    groups: int | None = None,  # the most groups to split the batch among
) -> None:
    T, B, H = y.shape
    G = 1 if c0 is None else 4
    # Blocks that wait for each other must all be resident, and an SM is sure to hold only one.
    resident = gpulab.device().multiprocessors
    for size in range(members, resident + 1):
        most = min(groups or B, resident // size)
        if found := layout(H, G, size, math.ceil(B / most)):
            break
    else:
        gpulab.solution("rnn-steps")(y, x, w_ih, w_hh, b_ih, b_hh, h0, c0, c)
        return

    macros, shared = found
    grid = macros["MEMBERS"], min(most, math.ceil(B / macros["SEQUENCES"]))
    waits = macros["MEMBERS"] > 1
    mail = gpulab.zeros((2, B, H), "uint64") if waits else None
    if c0 is not None and c is None:
        c = gpulab.empty((B, H))
    z = gpulab.empty((T, B, G * H))
    gpulab.solution("rnn-inputs")(z, x, w_ih, b_ih, b_hh)
    recur = persistent.define(H=H, G=G, THREADS=THREADS, **macros).recur
    recur(grid, THREADS, (y, c, mail, z, w_hh, h0, c0, T, B), shared, cooperative=waits)
