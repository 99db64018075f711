"""One warp's request, drawn so that coalescing and bank conflicts can be seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display.blocks import Block, Plot, Text
from gpulab.display.palette import BLUE, GREY, INK, ORANGE, SKY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpulab.display.diagrams.sheet import Sheet

LANES, BANKS, WORD, SECTOR = 32, 32, 4, 32  # the last two in bytes
COSTS = {
    "global": ("sector", "sectors"),
    "shared": ("pass", "passes"),
    "constant": ("address", "addresses"),
}
# The drawing's unit is the width of a lane.
WIDTH, LEFT, MEMORY_TOP, ROW, GAP, DIGIT = 35.2, 3.0, 3.6, 0.7, 0.3, 0.3
ALPHAS = {BLUE: 1.0, GREY: 0.15}  # used bytes can be a sliver, and inactive lanes should recede


def cost_in_words(space: str, cost: float) -> str:
    number = f"{cost:.1f}".removesuffix(".0")
    return f"{number} {COSTS[space][number != '1']}"


def warp_blocks(access: dict[str, Any]) -> list[Block]:
    """A title and a drawing of the request that the emulator kept of this access."""
    space, warp = access["space"], access["warp"]
    offsets = {lane: at for lane, at in enumerate(warp["offsets"]) if at is not None}
    request = _Request(offsets, access["bytes"], access["element"])
    cost = cost_in_words(space, warp["cost"])
    if space == "shared":
        draw, words = partial(_draw_banks, request), _describe_banks(request)
    else:
        size = SECTOR if space == "global" else request.nbytes
        draw, words = partial(_draw_sectors, request, space, size), _describe_elements(request)
    if space == "global":
        used = len(set(offsets.values())) * request.nbytes
        cost += f", {used} of {SECTOR * warp['cost']:,} bytes used"
    title = (
        f"Line {access['line']}, {space} {access['operation']} of `{access['array']}`, "
        f"warp {warp['warp']} of block {tuple(warp['block'])}: {cost}."
    )
    return [Text(title), Plot(draw, f"{title.replace('`', '')} {words}", f"  {words}")]


@dataclass
class _Request:
    offsets: dict[int, int]  # in bytes, by active lane
    nbytes: int
    element: int

    def spans(self) -> list[range]:
        """The unbroken stretches of bytes that are used."""
        return _runs(self.offsets.values(), self.nbytes)

    def elements(self, span: range) -> str:
        first, last = span[0] // self.element, span[-1] // self.element
        return str(first) if first == last else f"{first}–{last}"

    @property
    def served(self) -> int:
        """The bytes that the banks give to one lane: whole words."""
        return max(self.nbytes, WORD)

    def stacks(self) -> dict[range, dict[int, list[int]]]:
        """For each group of lanes that goes together: by bank, the distinct offsets asked of it."""
        together = BANKS * WORD // self.served
        groups: dict[range, dict[int, list[int]]] = {}
        for lane, offset in self.offsets.items():
            first, start = lane - lane % together, offset - offset % self.served
            banks = groups.setdefault(range(first, first + together), {})
            if start not in (stack := banks.setdefault(start // WORD % BANKS, [])):
                stack.append(start)
        return groups


def _runs(starts: Iterable[int], length: int) -> list[range]:
    runs: list[range] = []
    for start in sorted(set(starts)):
        joined = runs and start <= runs[-1].stop
        runs.append(range(runs.pop().start if joined else start, start + length))
    return runs


def _few(words: list[str]) -> str:
    return units.listing(words) if len(words) <= 5 else ", ".join([*words[:3], "...", words[-1]])


def _describe_elements(request: _Request) -> str:
    elements = _few([request.elements(span) for span in request.spans()])
    noun = "element" if elements.isdigit() else "elements"
    return f"With {units.count(len(request.offsets), 'active lane')}, it touches {noun} {elements}."


def _describe_banks(request: _Request) -> str:
    groups = request.stacks()
    stacks = [(lanes, *item) for lanes, banks in groups.items() for item in banks.items()]
    lanes, bank, stack = max(stacks, key=lambda entry: len(entry[2]))
    words = [_describe_elements(request)]
    if len(lanes) < LANES:
        words.append(f"At {request.nbytes} bytes each, lanes go {len(lanes)} at a time.")
    if len(stack) == 1:
        return " ".join([*words, "No bank is asked for two words at once."])
    elements = _few([str(offset // request.element) for offset in stack])
    return " ".join([*words, f"Elements {elements} queue at bank {bank}."])


def _lanes(height: float, targets: dict[int, float], key: dict[str, str]) -> "Sheet":
    """A sheet with the lanes on top, each joined to its target, and a key below `height`."""
    from gpulab.display.diagrams.sheet import Sheet

    sheet = Sheet(WIDTH, height + 1.3)
    _label(sheet, 0.6, "lane")
    for lane in range(LANES):
        active = lane in targets
        colour = SKY if active else GREY
        sheet.box(LEFT + lane, 0.1, 1, 1, colour, alpha=ALPHAS.get(colour))
        sheet.text(LEFT + lane + 0.5, 0.63, str(lane), size=7, alpha=1 if active else 0.4)
    for lane, x in targets.items():
        sheet.axes.plot([LEFT + lane + 0.5, x], [1.1, MEMORY_TOP], color=INK, alpha=0.6, lw=0.6)
    x = LEFT
    for words, colour in (key | ({"inactive lane": GREY} if len(targets) < LANES else {})).items():
        sheet.box(x, height + 0.4, 0.6, 0.6, colour, alpha=ALPHAS.get(colour))
        sheet.text(x + 0.9, height + 0.72, words, ha="left", size=8)
        x += 2 + DIGIT * len(words)
    return sheet


def _label(sheet: "Sheet", y: float, words: str) -> None:
    sheet.text(LEFT - 0.35, y, words, ha="right", size=7.5)


def _draw_sectors(request: _Request, space: str, size: int) -> "Figure":
    """Memory as boxes of `size` bytes, without those that no lane touches."""
    runs = _runs((offset - offset % size for offset in request.offsets.values()), size)
    starts = [start for run in runs for start in run[::size]]
    gap = GAP if len(runs) > 8 else 4 * GAP
    width = min((LANES - gap * (len(runs) - 1)) / len(starts), 8 if space == "global" else 2)
    margin = LEFT + (LANES - width * len(starts) - gap * (len(runs) - 1)) / 2

    def x_of(byte: float) -> float:
        gaps = sum(run.stop <= byte for run in runs)
        return (
            margin
            + width * (starts.index(int(byte - byte % size)) + byte % size / size)
            + gap * gaps
        )

    labels = [(x_of(s.start + len(s) / 2), request.elements(s)) for s in request.spans()]
    longest = DIGIT * max(len(words) for _, words in labels)
    turned = any(b - a < longest + GAP for (a, _), (b, _) in pairwise(labels))
    inset, bottom = MEMORY_TOP + 0.2, MEMORY_TOP + 1.2  # the inset lets sectors be told apart
    sheet = _lanes(
        bottom + 0.3 + (longest + 0.2 if turned else 0.6),
        {lane: x_of(offset + request.nbytes / 2) for lane, offset in request.offsets.items()},
        {"bytes used": BLUE, "wasted": ORANGE} if space == "global" else {"address read": BLUE},
    )
    _label(sheet, MEMORY_TOP + 0.6, COSTS[space][0])
    _label(sheet, bottom + 0.55, "element")
    used, piece = set(request.offsets.values()), width * request.nbytes / size
    for start in starts:
        pieces = range(start, start + size, request.nbytes)
        for unused in _runs(set(pieces) - used, request.nbytes):
            wasted = width * len(unused) / size
            sheet.box(x_of(unused.start), inset, wasted, 0.8, ORANGE, linewidth=0)
        for offset in used.intersection(pieces):
            sheet.box(x_of(offset), inset, piece, 0.8, BLUE, alpha=1, linewidth=0.3 * (piece > 0.4))
        sheet.box(x_of(start), MEMORY_TOP, width, 1.2, linewidth=1.3 if width > 1 else 0.8)
    for run in runs[1:]:
        sheet.text(x_of(run.start) - gap / 2, MEMORY_TOP + 0.6, "…" if gap > GAP else "·")
    last = 0.0
    for x, words in labels:
        if x - last > 0.5:  # else it would overlap its neighbour
            sheet.text(last := x, bottom + 0.3, words, va="top", size=7, rotation=90 * turned)
    return sheet.figure


def _draw_banks(request: _Request) -> "Figure":
    """A row for each pass, so that the words that one bank must give form a stack."""
    groups, wide = request.stacks(), request.served // WORD
    depths = [max(map(len, banks.values())) for banks in groups.values()]
    headed = any(len(lanes) < LANES for lanes in groups)
    y, done = MEMORY_TOP + 1, 0
    key = {"element, served at once": SKY}
    sheet = _lanes(
        y + ROW * sum(depths) + headed * len(groups),
        {lane: LEFT + at // WORD % BANKS + wide / 2 for lane, at in request.offsets.items()},
        key | ({"conflict: it waits for its bank": ORANGE} if max(depths) > 1 else {}),
    )
    _label(sheet, MEMORY_TOP + 0.5, "bank")
    for bank in range(BANKS):
        sheet.box(LEFT + bank, MEMORY_TOP, 1, 1)
        sheet.text(LEFT + bank + 0.5, MEMORY_TOP + 0.53, str(bank), size=7)
    for (lanes, banks), depth in zip(groups.items(), depths, strict=True):
        if headed:
            sheet.text(LEFT, y + 0.62, f"lanes {lanes[0]} to {lanes[-1]}", ha="left", size=7.5)
            y += 1
        for row in range(depth):
            _label(sheet, y + ROW * (row + 0.5), f"pass {done + row + 1}")
        for bank, stack in banks.items():
            for row, offset in enumerate(stack):
                top, words = y + ROW * row, str(offset // request.element)
                sheet.box(LEFT + bank, top, wide, ROW, ORANGE if row else SKY, linewidth=0.4)
                size = min(7, 22 * wide / len(words))
                sheet.text(LEFT + bank + wide / 2, top + 0.55 * ROW, words, size=size)
        y, done = y + ROW * depth, done + depth
    return sheet.figure
