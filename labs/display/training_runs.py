"""What the results of training have in common: their runs, and what was trained on."""

import statistics
from dataclasses import dataclass
from typing import Any

from gpulab import units
from gpulab.display import palette
from gpulab.display.blocks import Text
from gpulab.display.result import Result
from gpulab.loading.folders import FILE_SIDE, Collection

WAITING, COMPUTE, LOADING, UP_FRONT = palette.ORANGE, palette.BLUE, palette.GREEN, palette.PINK
WARM, COLD = 0.95, 0.05  # shares of the pages


@dataclass(frozen=True)
class Run:
    """One setting's account, as `loading.accounts.settle` made it. Times are in seconds."""

    title: str
    account: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.account[name]

    def each_epoch(self, name: str) -> list[float]:
        return [epoch[name] for epoch in self["epochs"]]

    def settled(self, name: str) -> float:
        """The median over the epochs after the first, which also pays for starting."""
        values = self.each_epoch(name)
        return statistics.median(values[1:] or values)

    @property
    def up_front(self) -> float:
        return float(self["up_front"]["seconds"])

    @property
    def waiting(self) -> float:
        """With the time up front, so that moving work out of the loop hides none of it."""
        return self.up_front + sum(self.each_epoch("waiting"))

    @property
    def compute(self) -> float:
        return sum(self.each_epoch("compute"))

    def row(self) -> dict[str, Any]:
        return {
            "run": self.title,
            **{name: self[name] for name in ("optimiser", "device", "wall")},
            **{name: self[name] for name in ("read", "decode", "on_core")},
            **self["options"],
            "up_front": self.up_front,
            "waiting": self.waiting,
            "compute": self.compute,
            "epoch": self.settled("seconds"),
            "cached": self["up_front"]["cached"],
            "loss": self.each_epoch("loss")[-1],
            **{f"held_out_{name}": value for name, value in self["held_out"].items()},
        }


def time_or_none(seconds: float) -> str:
    return units.duration(seconds) if seconds > 0 else "none"


def cache_state(share: float | None) -> str:
    if share is None:
        return "unknown"
    return f"{'warm' if share >= WARM else 'cold' if share <= COLD else 'mixed'}, {share:.0%}"


class Trained(Result):
    @property
    def _runs(self) -> list[Run]:
        title = self._outcome.request.subject.title
        return [
            Run(f"{title}, {account['label']}" if account["label"] else title, account)
            for account in (self._outcome.result["runs"] if self.passed else ())
        ]

    @property
    def _files(self) -> Collection:
        return Collection(**self._outcome.request.local["collection"])

    def _rows(self) -> list[dict[str, Any]]:
        return [run.row() for run in self._runs]

    def _heading(self) -> Text:
        request = self._outcome.request
        return Text(f"{request.subject.title}: {request.detail}.", "heading")

    def _conditions(self) -> Text:
        files, size = self._files, units.size(self._outcome.result["bytes"])
        made = f"made from Fashion-MNIST at {FILE_SIDE} × {FILE_SIDE}"
        words = f"{units.count(files.trained, 'JPEG file')} ({size}), "
        words += f"{made if files.shipped else f'from {files.folder}'}, in {files.classes} classes."
        if files.trained < files.available and self._outcome.request.local["fitted"]:
            words += (
                f" That is cut from {files.available:,} to suit this machine; `images` sets it."
            )
        states = dict.fromkeys(cache_state(run["up_front"]["cached"]) for run in self._runs)
        words += f" The page cache at the start: {'; '.join(states)}."
        return Text(f"{words} {self._where()}", "small")

    def _where(self) -> str:
        return "The network runs on one thread of the CPU."
