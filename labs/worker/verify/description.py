"""Where an output is wrong, in words and as a map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulab.worker.verify.comparison import Comparison, Mask

MAX_RUNS = 5
RIGHT, WRONG, UNWRITTEN = ".", "x", "o"


def describe(comparison: Comparison) -> str:
    problem, wrong = comparison.problem, comparison.wrong
    total, missing = int(wrong.sum()), int(comparison.unwritten.sum())
    verb = "never written" if missing == total else "wrong"
    among = " compared" * comparison.sampled
    lines = [
        f"For {problem.describe()}, {total:,} of the {wrong.size:,} outputs{among} "
        f"{'is' if total == 1 else 'are'} {verb}"
        + f" ({missing:,} never written)" * (0 < missing < total)
        + "."
    ]
    places = [_place(comparison, axis) for axis in range(wrong.ndim) if wrong.shape[axis] > 1]
    if places:
        lines.append(f"Where: {'; '.join(places)}.")
    first = tuple(np.argwhere(wrong)[0])
    index = "".join(f"[{i}]" for i in (comparison.rows[first[0]], *first[1:]))
    got = "was not written" if comparison.unwritten[first] else f"is {comparison.got[first]:.7g}"
    name = problem.buffers()[0].name
    lines.append(f"The first: {name}{index} {got}, and should be {comparison.expected[first]:.7g}.")
    return "\n".join(lines)


def along(mask: Mask, axis: int) -> Mask:
    """For each position on `axis`, whether anything there is set."""
    return np.asarray(mask.any(axis=tuple(a for a in range(mask.ndim) if a != axis)))


def _place(comparison: Comparison, axis: int) -> str:
    noun, hit = comparison.problem.axes[axis], along(comparison.wrong, axis)
    if hit.all() and comparison.wrong.ndim == 4 and axis >= 2:
        # Faulty columns touch every row, so name the rows that are faulty throughout.
        whole = ~along(~np.asarray(comparison.wrong.any(axis=(0, 1))), axis - 2)
        hit = whole if whole.any() else hit
    if hit.all():
        return f"every {noun}" + " compared" * (axis == 0 and comparison.sampled)
    positions = comparison.rows[hit] if axis == 0 else np.flatnonzero(hit)
    return f"{noun}{'s' * (len(positions) > 1)} {runs(positions.tolist())}"


def runs(positions: Sequence[int]) -> str:
    """[1, 2, 3, 7] as "1-3, 7"."""
    breaks = np.flatnonzero(np.diff(positions) != 1) + 1
    parts = [f"{r[0]}-{r[-1]}" if len(r) > 1 else f"{r[0]}" for r in np.split(positions, breaks)]
    return ", ".join(parts if len(parts) <= MAX_RUNS else [*parts[:MAX_RUNS], "..."])


def error_map(comparison: Comparison) -> dict[str, Any] | None:
    """The first output map with a fault in it, and which maps of which images have any."""
    if comparison.wrong.ndim != 4:
        return None
    image, output_map = np.argwhere(comparison.wrong)[0][:2]
    unwritten, wrong = comparison.unwritten, comparison.wrong
    return {
        "image": int(comparison.rows[image]),
        "map": int(output_map),
        "pixels": _characters(wrong[image, output_map], unwritten[image, output_map]),
        "images": comparison.rows.tolist(),
        "maps": _characters(wrong.any(axis=(2, 3)), unwritten.any(axis=(2, 3))),
    }


def _characters(wrong: Any, unwritten: Any) -> list[str]:
    return ["".join(row) for row in np.where(unwritten, UNWRITTEN, np.where(wrong, WRONG, RIGHT))]
