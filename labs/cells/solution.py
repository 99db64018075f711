"""A solution, from wherever it comes: a function, a file, a reference or a library."""

import difflib
import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from gpulab import project
from gpulab.catalog.labs import LAB_PEERS
from gpulab.cells.syntax import lab_of
from gpulab.errors import BadFileError, GpulabError, UsageError, fault
from gpulab.files import read_text
from gpulab.plan.tracing import python_line

MODULE = "gpulab_solution"
LAYER_PEERS = {"cudnn": "cuDNN", "torch-conv": "PyTorch's CPU convolution"}
PEERS = LAYER_PEERS | {"torch-cpu": "PyTorch, CPU", "torch-gpu": "PyTorch, GPU"}
# gpulab.conv2d as a solution: its precision, and the lab whose rules it meets.
CONV2D = {"conv2d": ("fp32", "convolution"), "conv2d-fp16": ("fp16", "half")}

# While a reference is being traced, gpulab.solution gives references too.
among_references = ContextVar("among_references", default=False)


@dataclass(frozen=True)
class Solution:
    """Call it as you would its `forward`."""

    forward: Callable[..., Any] | None = None
    lab: str | None = None
    name: str | None = None  # if the lab's title would not do
    peer: str | None = None
    missing: str | None = None  # why there is no forward
    from_open_cell: bool = False
    not_done: bool = False  # whether it is missing because the starter code is untouched
    is_reference: bool = False
    conv2d: str | None = None  # the precision, if this is the library call

    def __call__(self, *args: Any, **options: Any) -> Any:
        if self.forward is None and self.missing:
            why = (
                "is not done yet. Finish it, and save its chapter."
                if self.not_done
                else (f"cannot be used. {self.missing}")
            )
            raise fault(
                "launch", f"This calls your solution to another lab, {self.lab}, which {why}"
            )
        if self.forward is None:
            raise UsageError(f"{self.name} is a library, not a launcher.")
        return self.forward(*args, **options)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = among_references.set(self.is_reference)
        try:
            yield
        finally:
            among_references.reset(token)

    def __repr__(self) -> str:
        return self.missing or f"<solution: {self.name or self.lab}>"


SolutionLike = Solution | Callable[..., Any] | str | Path


def resolve(given: SolutionLike) -> Solution:
    if isinstance(given, Solution):
        return given
    if isinstance(given, str | Path):
        return _named(given)
    if not callable(given):
        raise UsageError(
            f"{given!r} is not a solution. Pass the launcher itself, as in gpulab.check(forward)."
        )
    filename = getattr(getattr(given, "__code__", None), "co_filename", "")
    lab = lab_of("".join(linecache.getlines(filename)))
    name = getattr(given, "__name__", "forward")
    own_name = None if name in ("forward", "<lambda>") else name
    return Solution(given, lab, own_name, from_open_cell=not Path(filename).is_file())


def _named(given: str | Path) -> Solution:
    name = str(given)
    if name in PEERS:
        return Solution(name=PEERS[name], peer=name)
    if name in LAB_PEERS:
        peer, lab = LAB_PEERS[name]
        return Solution(lab=lab.name, name=peer.title, peer=name)
    if isinstance(given, str) and name in references():
        return Solution(_from_file(references()[name]).forward, name, is_reference=True)
    if name in CONV2D:
        precision, rules = CONV2D[name]
        forward = partial(_from_file(project.kernels_folder() / "conv2d.py"), precision=precision)
        title = f"conv2d, {precision}"
        return Solution(forward, rules, title, is_reference=True, conv2d=precision)
    if name.lower().endswith(".py"):
        return _from_file(Path(given))
    names = [*references(), *CONV2D, *PEERS, *LAB_PEERS]
    close = difflib.get_close_matches(name, names, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"The names are {', '.join(names)}."
    raise UsageError(
        f"{name} is neither a reference solution nor a .py file that defines forward. {advice}"
    )


@cache
def references() -> dict[str, Path]:
    """The launchers in kernels/, by lab."""
    found = (
        (lab_of(read_text(path)), path) for path in sorted(project.kernels_folder().glob("*.py"))
    )
    return {lab: path for lab, path in found if lab}


def _from_file(path: Path) -> Solution:
    text, path = read_text(path), path.absolute()
    namespace: dict[str, Any] = {"__file__": str(path)}
    with _helpers_from(path.parent):
        execute(text, str(path), namespace)
    if not callable(namespace.get("forward")):
        raise BadFileError(f"{path} does not define forward(y, x, k).")
    return Solution(namespace["forward"], lab_of(text), path.stem)


@contextmanager
def _helpers_from(folder: Path) -> Iterator[None]:
    """Lets a file import its neighbours, then forgets them: the next file has its own."""
    before = set(sys.modules)
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if file == folder / f"{top}.py" or folder / top in file.parents:
                del sys.modules[name]


def execute(text: str, filename: str, namespace: dict[str, Any]) -> None:
    """Run a launcher's Python, so that later messages can quote its lines."""
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace.setdefault("__name__", MODULE)
    sys.modules[MODULE] = ModuleType(MODULE)  # dataclasses look their module up
    try:
        exec(compile(text, filename, "exec"), namespace)
    except SyntaxError as error:
        quoted = f"\n    {error.text.strip()}" if error.text else ""
        raise BadFileError(f"{filename}, line {error.lineno}: {error.msg}{quoted}") from None
    except (Exception, SystemExit) as error:
        what = str(error) if isinstance(error, GpulabError) else f"{type(error).__name__}: {error}"
        raise BadFileError(f"{filename} stopped with {what}{python_line(error)}") from None
    finally:
        sys.modules.pop(MODULE, None)
