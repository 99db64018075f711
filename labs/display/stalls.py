"""The states in which Nsight Compute finds a warp, in plain words."""

WAITING = {
    "long_sb": "waiting for global memory",
    "short_sb": "waiting for shared memory or a special function",
    "lg": "queueing to reach global memory",
    "mio": "queueing to reach shared memory or a special function",
    "tex": "queueing for the texture unit",
    "barrier": "waiting at a barrier",
    "membar": "waiting at a memory fence",
    "math": "queueing for an arithmetic unit",
    "gmma": "waiting for the tensor cores",
    "wait": "waiting for the previous instruction's result",
    "imc": "waiting for constant memory",
    "branch_resolving": "waiting for a branch",
    "no_inst": "waiting for an instruction to be fetched",
    "dispatch": "held up at dispatch",
    "drain": "waiting for their last stores",
    "sleep": "asleep",
    "misc": "held up for other reasons",
    "not_selected": "ready, behind another warp",
    "selected": "running",
}
FEWER_ACCESSES = "Make fewer and wider accesses, and keep reused values in registers."
REMEDIES = {
    "long_sb": "Start several loads before using the first, or keep reused data in shared memory.",
    "short_sb": FEWER_ACCESSES,
    "lg": FEWER_ACCESSES,
    "mio": FEWER_ACCESSES,
    "barrier": "Do more work between barriers, share it evenly, or use smaller blocks.",
    "imc": "Each launch starts with a cold constant cache: give a launch more work.",
    "no_inst": "Give a short kernel more work, or unroll a very long one less.",
    "branch_resolving": "Unroll short loops, by making their bounds constants.",
}
OTHERWISE = "Give each thread independent work to overlap, such as several outputs."


def state_in_words(state: str) -> str:
    return WAITING.get(state, f"stalled on {state}")


def remedy(state: str) -> str:
    return REMEDIES.get(state, OTHERWISE)
