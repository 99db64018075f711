"""A problem with many right outputs, so that no one of them can be compared element by element."""

from abc import abstractmethod
from dataclasses import dataclass

from gpulab.catalog.problem import Problem, Reader


@dataclass(frozen=True)
class Judged(Problem):
    @abstractmethod
    def judge(self, read: Reader) -> float:
        """The output's relative error, or SolutionError. The output may hold anything at all."""
