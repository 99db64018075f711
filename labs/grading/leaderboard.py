"""The leaderboard: a ranking for each GPU model, since their times cannot be compared."""

import hmac
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpulab.coursework.team import plain_id
from gpulab.grading.roster import Enrolled
from gpulab.grading.speed import Time
from gpulab.grading.teams import Entrant
from gpulab.measure.timing import DRIFT


class Place(NamedTuple):
    rank: int
    name: str
    time: Time


def alias(team: Entrant, roster: Sequence[Enrolled], seed: str) -> str:
    """The roster's; or one that only the team is told, and that no classmate can work out."""
    chosen = [s.alias for s in roster if s.alias and plain_id(s.id) in team.receipt.students]
    secret = hmac.new(seed.encode(), team.receipt.key.encode(), "sha256").hexdigest()
    return " & ".join(dict.fromkeys(chosen)) or f"Team {secret[:6].upper()}"


def rankings(times: Iterable[tuple[str, Time]]) -> dict[str, list[Place]]:
    """A time within the timer's drift of a rank's first shares that rank."""
    boards: dict[str, list[Place]] = {}
    for name, time in sorted(times, key=lambda pair: (pair[1].gpu, pair[1].seconds, pair[0])):
        board = boards.setdefault(time.gpu, [])
        leader = board[board[-1].rank - 1] if board else None
        tied = leader and time.seconds <= leader.time.seconds * (1 + DRIFT)
        board.append(Place(leader.rank if leader and tied else len(board) + 1, name, time))
    return boards
