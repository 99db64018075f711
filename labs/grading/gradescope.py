"""A team's marks as Gradescope's `results.json`."""

import json
from typing import Any

from gpulab.grading.scoring import Item, Score


def results(score: Score) -> str:
    """An open item has no score. Nor has an ungraded team, so that Gradescope records none."""
    receipt = score.team.receipt
    opening = [f"Status: {score.status}.", f"SHA-256: {receipt.digest}", *receipt.notes]
    opening += [f"{score.open:.2f} of the {score.points:g} points are still open."] * (
        score.open > 0
    )
    total = {} if score.is_ungraded else {"score": round(score.earned, 2)}
    return _dumps("\n".join(opening), tests=list(map(_test, score.items)), **total)


def refusal(reason: str) -> str:
    return _dumps(f"This submission cannot be read. {reason}", score=0)


def _dumps(output: str, **fields: Any) -> str:
    return json.dumps({**fields, "output": output, "output_format": "text"}, indent=1) + "\n"


def _test(item: Item) -> dict[str, Any]:
    marked = {"score": round(item.earned or 0, 4), "max_score": round(item.points, 4)}
    return {
        "name": item.title + f" ({item.status})" * (item.earned is None),
        **(marked if item.earned is not None else {}),
        "output": "\n\n".join([f"{item.status[0].upper()}{item.status[1:]}.", *item.remarks]),
        "output_format": "text",
    }
