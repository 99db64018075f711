"""Which submissions count: each student's latest."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpulab.grading.work import Receipt


@dataclass
class Entrant:
    """A team, with the submission that is graded for it."""

    receipt: Receipt
    students: list[str]  # those for whom it is the latest
    replaces: list[Receipt] = field(default_factory=list)

    @property
    def folder(self) -> str:
        plain = unicodedata.normalize("NFKD", self.receipt.title).encode("ascii", "ignore").decode()
        name = re.sub(r"[^a-z0-9]+", "-", plain.lower())[:40].strip("-") or "team"
        return f"{name}-{hashlib.sha256(self.receipt.key.encode()).hexdigest()[:8]}"

    def notes(self) -> list[str]:
        """For the marker. Names in a submission are only claims, so a clash needs a person."""
        moved = len(self.receipt.students) - len(self.students)
        notes = ["A member is also in a later submission, which counts for them."] * bool(moved)
        return notes + [
            f"It replaces the earlier {other.path}, from a team that differs: {other.title}."
            for other in self.replaces
            if (other.key, other.title) != (self.receipt.key, self.receipt.title)
        ]


def entrants(receipts: Iterable[Receipt]) -> list[Entrant]:
    latest: dict[str, Entrant] = {}
    counted = []
    for receipt in sorted(receipts, key=lambda r: (r.created, r.path), reverse=True):
        later = {id(latest[s]): latest[s] for s in receipt.students if s in latest}
        for other in later.values():
            other.replaces.append(receipt)
        if own := [student for student in receipt.students if student not in latest]:
            counted.append(Entrant(receipt, own))
            latest |= dict.fromkeys(own, counted[-1])
    return sorted(counted, key=lambda entrant: (entrant.receipt.title.casefold(), entrant.folder))
