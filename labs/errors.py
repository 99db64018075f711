"""The two ways in which gpulab says no: findings about a solution, and errors about the rest."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "compile",
    "argument",
    "launch",
    "wrong-output",
    "unwritten",
    "input-modified",
    "out-of-bounds",
    "race",
    "barrier",
    "uninitialised",
    "timeout",
    "crash",
]


class GpulabError(Exception):
    """An error whose message is complete: it is shown without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class UsageError(GpulabError):
    """gpulab was asked for something that makes no sense."""


class BadFileError(GpulabError):
    """A file is missing, truncated or of another kind. The message names it."""


class UnavailableError(GpulabError):
    """This machine cannot do the work. The solution is not at fault."""


@dataclass(frozen=True)
class Finding:
    """One fault in a solution. `lines` count from 1 in its CUDA or C source."""

    kind: Kind
    message: str
    lines: tuple[int, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "lines": list(self.lines), "message": self.message}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Finding":
        return cls(data["kind"], data["message"], tuple(data["lines"]))


class SolutionError(GpulabError):
    """Carries findings out of the stage that cannot go on because of them."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n\n".join(finding.message for finding in findings))
        self.findings = findings


def fault(kind: Kind, message: str) -> SolutionError:
    return SolutionError(Finding(kind, message))
