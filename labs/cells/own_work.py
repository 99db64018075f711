"""Telling the reader's own work from a lab that they have not begun."""

import linecache
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gpulab.cells import starters
from gpulab.cells.notebook_files import course_notebooks
from gpulab.cells.notebooks import saved_solution
from gpulab.cells.regions import MARKER
from gpulab.cells.solution import CONV2D, Solution, SolutionLike, resolve
from gpulab.cells.syntax import lab_of
from gpulab.plan.modules import Module

NOT_DONE = "Not done yet: the lab cells still hold the starter code."
NO_CONV2D = "conv2d is made of gpulab's reference solutions, and a handout has none."


def as_it_stands(given: SolutionLike) -> Solution:
    """Like `resolve`. But a handout has no references, so there a lab's name is the reader's."""
    if isinstance(given, str) and starters.in_handout() and starters.is_exercise(given):
        return saved_solution(given, course_notebooks())
    if isinstance(given, str) and starters.in_handout() and given in CONV2D:
        return Solution(lab=CONV2D[given][1], name=given, missing=NO_CONV2D)
    solution = resolve(given)
    return not_done(solution) if _is_starter(solution.forward) else solution


def not_done(solution: Solution) -> Solution:
    return replace(solution, forward=None, name=None, missing=NOT_DONE, not_done=True)


def calls_a_starter(solution: Solution) -> bool:
    return any(map(_is_starter, _globals_used(solution.forward).values()))


def _is_starter(forward: Callable[..., Any] | None) -> bool:
    """Whether its cell, and the source cells that were run last, are as they were handed out."""
    code = getattr(forward, "__code__", None)
    launcher = "".join(linecache.getlines(code.co_filename)) if code else ""
    if not (lab := lab_of(launcher)):
        return False
    texts = [launcher]
    for name in _module_names(lab, forward):
        module = forward.__globals__.get(name)  # type: ignore[union-attr]
        if isinstance(module, Module):
            texts.append(_as_cell(name, module))
    # A chapter's broken kernel has no markers. It equals its repair's starter, but is there to run.
    return any(map(MARKER.search, texts)) and starters.is_untouched(lab, texts)


def _module_names(lab: str, forward: Any) -> set[str]:
    """A starter's launcher need not mention its kernel yet."""
    own = starters.starter_cells(lab) if starters.is_exercise(lab) else {}
    return {*filter(None, own), *_globals_used(forward)}


def _as_cell(name: str, module: Module) -> str:
    source = module._source
    options = [*source.flags, *([f"--threads {source.threads}"] if source.threads else [])]
    return f"%%{source.language} {name} {' '.join(options)}\n{source.text}"


def _globals_used(function: Any) -> dict[str, Any]:
    names = function.__code__.co_names if hasattr(function, "__code__") else ()
    return {name: function.__globals__[name] for name in names if name in function.__globals__}
