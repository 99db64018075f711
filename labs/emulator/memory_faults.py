"""Faults of an access, in words."""

import re

from gpulab.emulator.legend import Array, Legend
from gpulab.emulator.script import OPERATIONS, Entry
from gpulab.emulator.wording import (
    ALIGN_IT,
    EVEN_IF_UNUSED,
    GUARD_IT,
    ONE_WRITER,
    VERBS,
    Fault,
    line_name,
    missing_barrier,
)
from gpulab.toolchain import scanning

WRAPPED = 2**30  # elements; an index this far below zero has overflowed


def _element(entry: Entry, legend: Legend) -> str:
    pointer = legend.pointer(entry)
    return legend.array(entry).at(entry["offset"]) + f" (through {pointer})" * bool(pointer)


def _does(entry: Entry, legend: Legend) -> str:
    where = line_name(legend.build(entry).source, legend.line(entry))
    return f"{where} {VERBS[entry['operation']]} {_element(entry, legend)} in {legend.who(entry)}"


def has_wrapped(entry: Entry) -> bool:
    return bool(entry["kind"] == "out-of-bounds" and entry["offset"] < 0)


def out_of_bounds(entry: Entry, legend: Legend) -> Fault:
    array, is_read = legend.array(entry), OPERATIONS[entry["operation"]] == "load"
    straddles = 0 <= entry["offset"] < entry["size"]
    width = f", {entry['bytes']} bytes at once" * straddles
    what = f"Out of bounds: {_does(entry, legend)}{width}, but {array.extent}."
    if array.space == "dynamic":
        advice = (
            f"The launcher gives shared_mem={entry['size']}. Does that count bytes, and all that "
            "the kernel keeps there? If so, check this line's index."
        )
    elif array.space != "global":
        advice = f"Is {array.name} declared large enough for this block and this filter?"
    elif entry["offset"] < 0 and (entry["size"] >= 2**31 or -entry["offset"] >= WRAPPED):
        advice = (
            "The index has overflowed an int, which ends at 2,147,483,647. Cast its first factor "
            "to size_t."
        )
    else:
        advice = GUARD_IT + EVEN_IF_UNUSED * is_read
    return Fault("out-of-bounds", what, advice, [legend.line(entry)], array.name, array.space)


def index(entry: Entry, legend: Legend) -> Fault:
    """The compiler's own check, of an array whose extent is in its type."""
    line, build = legend.line(entry), legend.build(entry)
    expression = legend.subscript(entry, entry["column"])
    extents = re.search(r"\[(\d+)\]", entry["type"])
    allowed = f"0 to {int(extents[1]) - 1}" if extents else "its axis"
    name = re.split(r"\W", expression)[0] or "the array"
    return Fault(
        "out-of-bounds",
        f"Out of bounds: at {line_name(build.source, line)}, an index of {expression or name} "
        f"is {entry['index']} in {legend.who(entry)}, outside {allowed}.",
        f"Is {name} declared large enough for this block and this filter? Each index must stay "
        "within its own axis.",
        [line],
        name,
    )


def null_pointer(entry: Entry, legend: Legend) -> Fault:
    line = legend.line(entry)
    return Fault(
        "out-of-bounds",
        f"Out of bounds: {line_name(legend.build(entry).source, line)} "
        f"{VERBS[entry['operation']]} through a null pointer in {legend.who(entry)}.",
        "Does the launcher pass None for this array, or is the pointer never set?",
        [line],
    )


def misaligned(entry: Entry, legend: Legend) -> Fault:
    line, width = legend.line(entry), entry["bytes"]
    array = legend.array(entry) if entry["space"] >= 0 else None
    start = f" at {array.at(entry['offset'])}" if array else ""
    return Fault(
        "out-of-bounds",
        f"Misaligned: {line_name(legend.build(entry).source, line)} moves {width} bytes at "
        f"once{start} in {legend.who(entry)}, from an address that is no multiple of {width}.",
        ALIGN_IT,
        [line],
        array.name if array else "",
    )


def read_only(entry: Entry, legend: Legend) -> Fault:
    array = legend.array(entry)
    if array.space == "constant":
        advice = "Only the launcher can fill constant memory, with set_constant."
    else:
        advice = "Are the arguments in the order of the parameters? Declare every input const."
    what = f"An input is changed: {_does(entry, legend)}."
    return Fault("input-modified", what, advice, [legend.line(entry)], array.name)


def uninitialised(entry: Entry, legend: Legend) -> Fault:
    return unwritten(legend.array(entry), _does(entry, legend), [legend.line(entry)])


def unwritten(array: Array, access: str, lines: list[int]) -> Fault:
    what = f"{access}, but nothing has written it."
    if array.role == "output":
        advice = (
            f"{array.name} is added to, but it does not start at zero. Sum in a local variable and "
            f"store once, or clear it first with {array.name}.fill(0)."
        )
        return Fault("wrong-output", f"Wrong output: {what}", advice, lines, array.name)
    advice = (
        "gpulab.empty leaves memory undefined. Write all that is read, or use gpulab.zeros."
        if array.space == "global"
        else "Shared memory starts undefined in every block. Does the loading loop cover this "
        "element, and store a zero where the input has none?"
    )
    return Fault("uninitialised", f"Uninitialised: {what}", advice, lines, array.name)


def race(entry: Entry, legend: Legend) -> Fault:
    array, source = legend.array(entry), legend.build(entry).source
    lines = [legend.line(entry), legend.line(entry, "other_site")]
    operations = [entry["operation"], entry["other_operation"]]
    one_block = entry["block"] == entry["other_block"]
    threads = [legend.thread(entry), legend.thread(entry, "other_thread")]
    blocks = [legend.block(entry), legend.block(entry, "other_block")]
    sides = [
        f"{line_name(source, line)} {VERBS[operation]} it in {thread}"
        + f" of {block}" * (not one_block)
        for line, operation, thread, block in zip(lines, operations, threads, blocks, strict=True)
    ]
    what = f"Race on {_element(entry, legend)}: {' while '.join(sides)}"
    what += f", both in {blocks[0]}." if one_block else "."
    first = int(entry["other_first"])
    reads = OPERATIONS.index("load") in operations
    if lines[0] == lines[1] and not (reads and one_block):
        advice = ONE_WRITER
    elif not one_block:
        advice = (
            "No barrier can order two blocks. Give each element to one block, or do the second "
            "step in a launch of its own."
        )
    elif overlapping := _overlapping(entry, legend):
        advice = (
            f"{overlapping} are the same bytes here: every extern __shared__ array starts at the "
            "same address. Does each part begin where the one before it ends? If the overlap is "
            "meant, a __syncthreads() must come between."
        )
    elif lines[0] == lines[1]:
        advice = (
            "Threads do not take a line in step, even within a warp. If both add to it, use "
            "atomicAdd. If not, a __syncthreads() must come between the read and the write, "
            "whether they are in one round of a loop or in two."
        )
    else:
        is_read = OPERATIONS[operations[first]] == "load"
        by_warps = entry["one_warp"] and "__syncwarp" in scanning.code_only(source.text)
        barrier = "__syncwarp() or a __syncthreads" if by_warps else "__syncthreads"
        advice = missing_barrier(is_read, line_name(source, lines[first]), barrier)
        return Fault("race", what, advice, lines, array.name, gap=(is_read, lines[first]))
    return Fault("race", what, advice, lines, array.name)


def _overlapping(entry: Entry, legend: Legend) -> str:
    """The two names, if stores under different ones meet in the dynamic array."""
    other = entry | {"site": entry["other_site"], "operation": entry["other_operation"]}
    names = sorted({legend.written_as(side) for side in (entry, other)} - {""})
    stores = all(OPERATIONS[side["operation"]] == "store" for side in (entry, other))
    is_dynamic = legend.array(entry).space == "dynamic"
    return " and ".join(names) if is_dynamic and stores and len(names) == 2 else ""


EXPLAIN = {
    "out-of-bounds": out_of_bounds,
    "index": index,
    "null-pointer": null_pointer,
    "misaligned": misaligned,
    "read-only": read_only,
    "uninitialised": uninitialised,
    "race": race,
}
