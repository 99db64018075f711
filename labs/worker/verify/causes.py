"""Why an output is wrong: from its pattern, and from running it again with one thing changed."""

import re
from collections.abc import Callable

import numpy as np

from gpulab.catalog.convolution import Convolution
from gpulab.catalog.dense import Dense
from gpulab.errors import Kind
from gpulab.plan.model import Plan
from gpulab.toolchain.nvrtc import MMA_CALL
from gpulab.toolchain.scanning import code_only
from gpulab.worker.verify import convolution_causes, dense_causes
from gpulab.worker.verify.comparison import Comparison
from gpulab.worker.verify.description import along
from gpulab.worker.workspace import Workspace

# again(spared): the same inputs once more, with zeros in place of the named poison.
Again = Callable[[str | None], Comparison]

PRECISION = "precision. The values are close"
NARROWER = "Is an operand or a sum held in a narrower type?"
LOW_PIECES = "If operands are split, are both small products there, and is their scale right?"
FRAGMENTS = (
    "a fragment. Hold each register of a, b and d against the table of who holds what: the order "
    "within a is row g, row g + 8, and then the same again 8 terms on. A lane's sums are in other "
    "columns than its weights."
)
RACE_TRIALS = 5
HUGE = 1e30
UNSET = "Is a variable or a shared array read before it is written?"


def likely_cause(
    comparison: Comparison, workspace: Workspace, plan: Plan, again: Again
) -> tuple[Kind, str]:
    # Threads that do not wait read poison, and the tests below would take their noise for a clue.
    if _has_threads(plan) and any(_varies(comparison, again) for _ in range(RACE_TRIALS)):
        return _race(plan)
    if not np.isfinite(comparison.got).all():
        return _not_a_number(comparison, workspace, plan, again)
    if np.abs(comparison.got).max() > HUGE:
        return "wrong-output", f"a value far too large to come from the inputs. {UNSET}"
    multiplies = bool(re.search(MMA_CALL, "".join(code_only(s.text) for s in plan.sources)))
    if comparison.roughly_right and comparison.wrong.mean() > 0.1:
        return "wrong-output", (
            f"{PRECISION}, with a relative error of "
            f"{comparison.relative_error:.1e}, but this lab allows "
            f"{comparison.problem.tolerance[0]:g}. {LOW_PIECES if multiplies else NARROWER}"
        )
    if _varies(comparison, again):
        return _race(plan)
    if multiplies:
        return "wrong-output", FRAGMENTS
    if isinstance(comparison.problem, Convolution):
        return "wrong-output", convolution_causes.of_wrong_values(comparison, workspace.read)
    if isinstance(comparison.problem, Dense) and (
        cause := dense_causes.of_wrong_values(comparison, workspace.read, again)
    ):
        return "wrong-output", cause
    return "wrong-output", comparison.problem.usual_mistake()


def _has_threads(plan: Plan) -> bool:
    return any("omp parallel" in source.text for source in plan.sources)


def _varies(comparison: Comparison, again: Again) -> bool:
    margin = 1e-3 * comparison.problem.scale
    return not np.allclose(again(None).got, comparison.got, rtol=0, atol=margin, equal_nan=True)


def _race(plan: Plan) -> tuple[Kind, str]:
    is_cuda = any(source.language == "cuda" for source in plan.sources)
    return "wrong-output", (
        "a race. A second run on the same input gave other values. Is a "
        f"{'__syncthreads()' if is_cuda else 'barrier'} missing, or do two threads write the same "
        "element?"
    )


def _not_a_number(
    comparison: Comparison, workspace: Workspace, plan: Plan, again: Again
) -> tuple[Kind, str]:
    output, broken = workspace.buffers[0].name, int((~np.isfinite(comparison.got)).sum())

    def helps(spared: str) -> bool:
        return int((~np.isfinite(again(spared).got)).sum()) < broken

    if again("output").passed:
        return "wrong-output", (
            f"{output} is added to, but it does not start at zero. Sum in a local variable and "
            f"store once, or clear it first with {output}.fill(0)."
        )
    if comparison.unwritten.any():
        return "unwritten", _never_written(comparison, plan)
    names = dict.fromkeys(buffer.name for buffer in workspace.buffers)
    if "scratch" in names and helps("scratch"):
        return "uninitialised", (
            "scratch memory is read before it is written. gpulab.empty leaves it undefined: write "
            "all of it first, or use gpulab.zeros."
        )
    for name in names:
        if helps(f"around {name}"):
            return "out-of-bounds", (
                f"a read outside {name}, which is surrounded by NaN to show this. Check the "
                "bounds of that load, even where its value is multiplied by zero."
            )
    early = " Does a thread go on before another has written what it needs?" * _has_threads(plan)
    return "wrong-output", f"NaN or infinity, which the inputs cannot produce. {UNSET}{early}"


def _never_written(comparison: Comparison, plan: Plan) -> str:
    unwritten, axes = comparison.unwritten, comparison.problem.axes
    output = plan.buffers[0].name
    if unwritten.all():
        if not plan.sources:
            return (
                f"nothing is stored in {output}. A launcher must launch a kernel, and Python code "
                f"must assign {output}[...] = result: `{output} = result` only renames."
            )
        return f"nothing is stored in {output}. Is the store missing, or its condition never true?"
    # The axes whose last positions are missing everywhere.
    cut = [axis for axis in range(unwritten.ndim) if not along(~unwritten, axis)[-1]]
    if cut:
        nouns = " and ".join(f"{axes[axis]}s" for axis in cut)
        edge = "an edge. " * (min(cut) >= 2)
        return (
            f"{edge}no thread or loop reaches the last {nouns}. Is a count of blocks or groups "
            "rounded down (a // b) where it should be rounded up, or a bound one too small?"
        ).replace(". no", ". No")
    if seam := convolution_causes.seam(unwritten):
        return f"{seam} Do the blocks step further than their threads reach?"
    return "some elements belong to no thread. Check how a thread's indices become an address."
