"""cuDNN at less than float32's precision."""

from gpulab.catalog.problem import Problem
from gpulab.worker.peers import CudnnRunner
from gpulab.worker.runners import Runner
from gpulab.worker.workspace import Workspace

LAYOUTS = ("NCHW", "NHWC")


class Tf32Runner(CudnnRunner):
    def before(self) -> None:
        self._torch.backends.cudnn.allow_tf32 = True
        super().before()


class HalfRunner(CudnnRunner):
    """Its arrays are halves as well, so it moves half the bytes. Converting them is free."""

    def before(self) -> None:
        super().before()
        self._inputs = [tensor.half() for tensor in self._inputs]


def in_tf32(problem: Problem, workspace: Workspace) -> list[Runner]:
    return [Tf32Runner(workspace, layout) for layout in LAYOUTS]


def in_half(problem: Problem, workspace: Workspace) -> list[Runner]:
    return [HalfRunner(workspace, layout) for layout in LAYOUTS]
