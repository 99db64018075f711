"""The figures that the chapters are illustrated with: `from gpulab import lesson`."""

from dataclasses import replace
from pathlib import Path

from gpulab import api, project
from gpulab.catalog.labs import FULL_BATCH, find_lab
from gpulab.cells.solution import SolutionLike, references
from gpulab.cells.sync import reference_cells
from gpulab.dense_lesson import dense_arrays, dense_in_full, dense_ranking
from gpulab.display import diagrams, facts
from gpulab.display.accuracy import ErrorAgainstTime
from gpulab.display.bandwidth import Bandwidths
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import Folded, Page, Shown, Text, Verbatim
from gpulab.display.floor import Floor
from gpulab.display.number_formats import NumberFormats
from gpulab.display.roofline import Roofline
from gpulab.display.scaling.gpu_blocks import BlockScaling
from gpulab.display.scaling.study import Scaling
from gpulab.files import read_text
from gpulab.measure import block_scaling as block_study
from gpulab.measure import scaling as study
from gpulab.measure.subject import Subject
from gpulab.network import choice
from gpulab.training_lesson import (
    compare_devices,
    compare_optimisers,
    compare_waiting,
    sweep_workers,
    train,
)

__all__ = ["bandwidth", "draw", "floor", "layers", "listing", "machine", "roofline", "scorecard"]
__all__ += ["error_against_time", "number_formats"]
__all__ += ["dense_arrays", "dense_in_full", "dense_ranking"]
__all__ += ["compare_devices", "compare_optimisers", "compare_waiting", "sweep_workers", "train"]
__all__ += ["block_scaling", "mpi_listing", "scaling"]


def draw(name: str) -> Page:
    """One of the book's diagrams."""
    plot = diagrams.diagram(name)
    return Page(replace(plot, as_text=plot.alt))


def layers(images: int = FULL_BATCH) -> Page:
    """The two convolutions' shapes, bytes and operations."""
    return facts.layer_table(images)


def machine() -> Page:
    """This computer, and the GPU that the figures come from."""
    return facts.machine_table()


def scorecard() -> Shown:
    """Each lab and question of the course, as of the last build. Nothing is run."""
    from gpulab.builder.scorecard.standing import standing_in
    from gpulab.builder.scorecard.view import Scorecard

    root = project.root()
    return Scorecard(standing_in(root), Path.cwd().relative_to(root), ".ipynb")


def listing(lab: str) -> Page:
    """The code of one of gpulab's own instruments, folded away."""
    if find_lab(lab).name not in references():
        return Page(Text(f"gpulab has no code of its own for lab {lab}.", "note"))
    bodies = (cell.partition("\n")[2] for cell in reference_cells(lab).values())
    return Page(Folded(f"The code of {lab}", Verbatim("\n\n".join(bodies))))


def bandwidth(*benchmarks: Benchmark, cpu_peak: float | None = None) -> Bandwidths:
    """Bandwidths beside the specified peak. A GPU reports its own; `cpu_peak` is in GB/s."""
    return Bandwidths(benchmarks, cpu_peak)


def floor(images: int = FULL_BATCH, *, memory_only: bool = False) -> Floor:
    """Measure the GPU's copy bandwidth and arithmetic rate, and derive each layer's least time.

    That rate does not bind tensor cores, so for them ask for `memory_only`.
    """
    return Floor(api.benchmark("library-copy"), api.benchmark("fma-peak"), images, memory_only)


def number_formats() -> NumberFormats:
    """The error of layer 2 with its operands in each format, on small, plain and large inputs."""
    return NumberFormats(choice.network().layers[1])


def error_against_time(*benchmarks: Benchmark) -> ErrorAgainstTime:
    """Each convolution's error against float64, plotted against its time."""
    return ErrorAgainstTime(benchmarks)


def roofline(*benchmarks: Benchmark) -> Roofline:
    """The benchmarks under the GPU's measured ceilings."""
    return Roofline(floor(), benchmarks)


def scaling(solution: SolutionLike) -> Scaling:
    """Time a solution to lab rnn-panels on more and more threads and MPI ranks."""
    subject = Subject.of(solution, None, {})
    live = [api.with_progress(study.request(subject, means)) for means in study.MEANS]
    larger = study.from_a_larger_machine(live)
    is_wanted = not larger and any(outcome.passed for outcome in live)
    return Scaling(live, larger, study.of_the_reference(live) if is_wanted else [])


def block_scaling(solution: SolutionLike) -> BlockScaling:
    """Time a solution to lab rnn-persistent on more and more of a GPU's blocks."""
    return BlockScaling(block_study.measure(Subject.of(solution, None, {}), api.with_progress))


def mpi_listing() -> Page:
    """The code that each rank of `scaling` runs, folded away."""
    code = read_text(Path(__file__).parent / "worker" / "recurrent" / "splits.py")
    return Page(Folded("The two splits with MPI", Verbatim(code[code.index("def ") :])))
