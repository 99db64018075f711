"""The runtime's counts, gathered by kernel and by line."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from gpulab.emulator.legend import Legend
from gpulab.emulator.script import OPERATIONS, Entry

# Lanes also part where the compiler tidies up a scope, which is none of the reader's doing.
DECIDES = re.compile(r"\b(if|for|while|switch)\b|\?|&&|\|\|")


def by_kernel(entries: Sequence[Entry], legend: Legend) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for entry in entries:
        if entry["kind"] in ("runs", "requests"):
            groups[legend.launch(entry)[:2]].append(entry)
    return [
        {
            "kernel": name,
            "source": source,
            "launches": len({entry["step"] for entry in group}),
            "block": list(legend.launch(group[0]).block),
            "lines": _lines([e for e in group if e["kind"] == "runs"], legend),
            "accesses": _accesses([e for e in group if e["kind"] == "requests"], legend),
        }
        for (source, name), group in groups.items()
    ]


def _lines(entries: Sequence[Entry], legend: Legend) -> list[dict[str, Any]]:
    runs, lanes, splits = Counter[int](), Counter[int](), Counter[int]()
    for entry in entries:
        runs[entry["site"]] += entry["runs"]
        lanes[entry["site"]] += entry["lanes"]
        splits[entry["site"]] += entry["splits"]
    blocks: dict[int, list[int]] = defaultdict(list)  # by line
    branches: dict[int, list[int]] = defaultdict(list)
    code = legend.build(entries[0]).code
    for number in sorted(runs):
        site = legend.site(number)
        for line in site.block:
            blocks[line].append(number)
        if site.begins_block:
            block = number
        # Lanes are seen to part after a block's last access, if it has any.
        if splits[number]:
            branches[legend.site(block).branch].append(number)
    rows = []
    for line, numbers in sorted(blocks.items()):
        # Compilers cut a line into blocks differently, but agree on its busiest.
        most, active = max((runs[number], lanes[number]) for number in numbers)
        decisions = most * bool(DECIDES.search(code.get(line, "")))
        parted = min(decisions, sum(splits[number] for number in branches[line]))
        if re.search(r"\w", code.get(line, "")) and "gpulab_was_" not in code[line]:
            row = {"line": line, "runs": most, "lanes": active / most}
            rows.append(row | {"splits": parted, "branches": decisions})
    return rows


def _accesses(entries: Sequence[Entry], legend: Legend) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for entry in entries:
        array = legend.array(entry)
        space = array.space.replace("dynamic", "shared")
        operation = OPERATIONS[entry["operation"]]
        element = entry["bytes"] if array.is_of_structures else array.element
        # One dynamic array often holds several things, each behind a pointer of its own.
        pointer = legend.pointer(entry) if array.space == "dynamic" else ""
        name = f"{pointer} in {array.name}" if pointer else array.name
        key = (legend.line(entry), name, space, operation, entry["bytes"], element)
        groups[key].append(entry)
    names = ("line", "array", "space", "operation", "bytes", "element")
    return [
        dict(zip(names, key, strict=True))
        | {total: sum(e[total] for e in group) for total in ("requests", "lanes", "least")}
        | {"cost": sum(e["cost"] * e["requests"] for e in group), "warp": _typical(group)}
        for key, group in sorted(groups.items())
        if key[0]
    ]


def _typical(group: Sequence[Entry]) -> dict[str, Any]:
    requests = Counter[int]()
    for entry in group:
        requests[entry["cost"]] += entry["requests"]
    entry = next(entry for entry in group if entry["cost"] == requests.most_common(1)[0][0])
    offsets = [offset if offset >= 0 else None for offset in entry["offsets"]]
    return {name: entry[name] for name in ("block", "warp", "cost")} | {"offsets": offsets}
