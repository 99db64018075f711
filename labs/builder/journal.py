"""The figures that a chapter asked for, from the journal that `GPULAB_JOURNAL` names."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gpulab.measure.evidence import Evidence


@dataclass(frozen=True)
class Figure:
    title: str
    gpu: bool
    status: Literal["measured", "stored", "emulated", "refused", "unmeasured", "not done"]
    passed: bool | None
    file: Path | None
    evidence: Evidence | None = None

    @property
    def is_settled(self) -> bool:
        """Whether it was found faulty before it came to a GPU, so that none need measure it."""
        return self.status in ("refused", "emulated") and self.passed is False


def _entries(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # cut short by a dying kernel, which fails the chapter anyway
            yield json.loads(line)


def labs_used(path: Path) -> set[str]:
    """Those that the chapter took from saved notebooks."""
    return {entry["uses"] for entry in _entries(path) if "uses" in entry}


def must_run_again(path: Path) -> bool:
    return any("again" in entry for entry in _entries(path))


def read_journal(path: Path) -> list[Figure]:
    figures = []
    for entry in (entry for entry in _entries(path) if "title" in entry):
        file = Path(entry["file"]).resolve() if entry["file"] else None
        evidence = Evidence(**entry["evidence"]) if entry.get("evidence") else None
        figures.append(
            Figure(entry["title"], entry["gpu"], entry["status"], entry["passed"], file, evidence)
        )
    return figures


def titles(figures: Iterable[Figure]) -> list[str]:
    return list(dict.fromkeys(figure.title for figure in figures))


def tally(figures: Sequence[Figure]) -> str:
    count = Counter(figure.status for figure in figures)
    return (
        f"{count['measured']} measured, {count['stored']} from a store, "
        f"{count['unmeasured']} not measured"
    ) + "".join(f", {count[s]} {s}" for s in ("emulated", "refused", "not done") if count[s])
