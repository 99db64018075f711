"""Near-copies of the references and of classmates, for a person to judge."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpulab.cells.starters import starter_cells
from gpulab.cells.sync import reference_cells
from gpulab.grading.fingerprints import Prints, code_prints, prose_prints, verbatim_prints


class Method(NamedTuple):
    prints: Callable[[Iterable[str]], Prints]
    threshold: float
    fewest: int  # fingerprints: with fewer, honest work is the same too often to tell


CODE = Method(code_prints, 0.7, 100)
# A short lab has one natural solution, so only a copy of its very words says anything.
SHORT_CODE = Method(verbatim_prints, 0.95, 60)
PROSE = Method(prose_prints, 0.5, 12)
SHORT_LAB = 120  # fingerprints that the reference adds to the starter

CLOSEST = 3  # classmates listed for each team
# A team is compared only with those that share most of its rarest fingerprints.
RAREST, NEIGHBOURS, COMPARED = 48, 4, 8


class Match(NamedTuple):
    lab: str  # or a question's number
    team: str
    other: str | None  # None is the reference solution, or the model answer
    share: float  # of the shorter one's fingerprints, those that the other has too


class _Exercise:
    def __init__(self, method: Method, reference: Iterable[str], given: Iterable[str]) -> None:
        self.method, self.given = method, method.prints(given)
        self.reference = self.own_prints(reference)
        self.teams: dict[str, Prints] = {}

    def own_prints(self, texts: Iterable[str]) -> Prints:
        return np.setdiff1d(self.method.prints(texts), self.given, assume_unique=True)

    def add(self, team: str, texts: Iterable[str]) -> None:
        self.teams[team] = self.own_prints(texts)

    def share(self, one: Prints, other: Prints) -> float:
        """Of the shorter, so that padding a copy does not hide it."""
        shorter = min(len(one), len(other))
        if shorter < self.method.fewest:
            return 0
        return len(np.intersect1d(one, other, assume_unique=True)) / shorter

    def matches(self, name: str) -> Iterator[Match]:
        _, threshold, fewest = self.method
        teams = sorted(team for team, prints in self.teams.items() if len(prints) >= fewest)
        prints = [self.teams[team] for team in teams]
        for index, candidates in enumerate(_candidates(prints)):
            if (share := self.share(prints[index], self.reference)) >= threshold:
                yield Match(name, teams[index], None, share)
            shares = {other: self.share(prints[index], prints[other]) for other in candidates}
            for other in sorted(shares, key=lambda other: -shares[other])[:CLOSEST]:
                if shares[other] >= threshold:
                    first, second = sorted([teams[index], teams[other]])
                    yield Match(name, first, second, shares[other])


class Similarity:
    """Keeps fingerprints, not texts. Adding a team's lab or answer again replaces it."""

    def __init__(self) -> None:
        self._exercises: dict[str, _Exercise] = {}

    def add(self, team: str, lab: str, texts: Sequence[str]) -> None:
        if lab not in self._exercises:
            cells = reference_cells(lab).values(), starter_cells(lab).values()
            is_short = len(_Exercise(CODE, *cells).reference) < SHORT_LAB
            self._exercises[lab] = _Exercise(SHORT_CODE if is_short else CODE, *cells)
        self._exercises[lab].add(team, texts)

    def add_answer(self, team: str, number: str, text: str, model: str) -> None:
        if number not in self._exercises:
            self._exercises[number] = _Exercise(PROSE, [model], [])
        self._exercises[number].add(team, [text])

    def matches(self) -> list[Match]:
        """The most alike first, and each pair of teams once."""
        found = {m for name, exercise in self._exercises.items() for m in exercise.matches(name)}
        return sorted(found, key=lambda m: (-m.share, m.lab, m.team, m.other or ""))


def _candidates(prints: list[Prints]) -> Iterator[list[int]]:
    """For each team, the few that may be most like it, without looking at every pair.

    With every fingerprint in one sorted list, the teams that share one stand side by side.
    """
    if not prints:
        return
    everything = np.concatenate(prints)
    owners = np.repeat(np.arange(len(prints), dtype=np.int32), [len(own) for own in prints])
    order = np.argsort(everything, kind="stable")
    values, owners, places = everything[order], owners[order], np.argsort(order)
    start = 0
    for team, own in enumerate(prints):
        first, end = np.searchsorted(values, own), np.searchsorted(values, own, side="right")
        holders = end - first
        shared = np.flatnonzero(holders > 1)
        votes: dict[int, float] = defaultdict(float)
        for index in shared[np.argsort(holders[shared], kind="stable")[:RAREST]]:
            place = places[start + index]
            near = slice(
                max(first[index], place - NEIGHBOURS), min(end[index], place + NEIGHBOURS + 1)
            )
            weight = 1 / int(holders[index])
            for other in owners[near].tolist():
                votes[other] += weight
        votes.pop(team, None)
        yield sorted(votes, key=lambda other: (-votes[other], abs(other - team)))[:COMPARED]
        start += len(own)
