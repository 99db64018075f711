"""A scaling study on one page: in the notebook, and as a file to print."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from gpulab import units
from gpulab.display.benchmark import Benchmark
from gpulab.display.blocks import STYLE, Block, Page, Table, Text
from gpulab.display.comparison import case_speeds
from gpulab.display.downloads import Download
from gpulab.display.result import provenance
from gpulab.display.scaling import plots
from gpulab.display.scaling.gpu_blocks import BlockScaling
from gpulab.display.scaling.machine import Machine, version
from gpulab.display.scaling.projection import fits_of, too_hopeful
from gpulab.errors import UsageError

POSTER_STYLE = " ".join(Path(__file__).with_name("poster.css").read_text().split())
# A4 is the narrower and US Letter the shorter. The poster fits both.
PAPER = "@page { margin: 10mm; } body { margin: 0; color: #111; background: #fff; }"
LONGEST = {"title": 80, "findings": 500}  # characters
METHOD = (
    "Each step of a recurrent layer needs the one before, so processors can share only a step. "
    "They split the batch, and never wait; or they split the hidden units, and wait after every "
    "step. OpenMP and MPI run the same C, and every output is checked against float64."
)
ON_GPU = (BlockScaling, Benchmark, Benchmark)
UNFITTED = "These times support no fit of a serial fraction and a cost of synchronising"


@dataclass
class Poster(Block):
    title: str
    blocks: list[Block]

    def html(self) -> str:
        body = "".join(block.html() for block in self.blocks)
        heading = f'<p class="title">{escape(self.title)}</p>'
        return f'<style>{POSTER_STYLE}</style><figure class="poster">{heading}{body}</figure>'

    def text(self) -> str:
        return "\n".join(filter(None, [self.title, *(block.text() for block in self.blocks)]))

    def document(self) -> str:
        return (
            f'<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
            f"<title>{escape(self.title)}</title><style>{STYLE} {PAPER}</style></head>"
            f'<body><div class="gpulab">{self.html()}</div></body></html>'
        )


def poster(
    machine: Machine,
    ours: Benchmark,
    library: Benchmark,
    title: str,
    findings: str,
    on_gpu: tuple[BlockScaling, Benchmark, Benchmark] | None,
) -> Page:
    if not (isinstance(ours, Benchmark) and isinstance(library, Benchmark)):
        raise UsageError("poster takes two results of gpulab.benchmark: yours, then PyTorch's.")
    if on_gpu is not None and (not isinstance(on_gpu, tuple) or tuple(map(type, on_gpu)) != ON_GPU):
        raise UsageError(
            "poster takes on_gpu=(a result of lesson.block_scaling, your benchmark, cuDNN's)."
        )
    words = {"title": " ".join(title.split()), "findings": " ".join(findings.split())}
    notes: list[Block] = []
    for name, most in LONGEST.items():
        if len(words[name]) > most:
            notes.append(Text(f"To fit one page, `{name}` is cut to {most} characters.", "note"))
            words[name] = f"{words[name][: most - 1]}…"
    blocks: list[Block] = [Text(METHOD), *_scaling(machine), *_projection(machine)]
    blocks += _gpu_blocks(on_gpu[0]) if on_gpu else []
    blocks += _against([(ours, library), *([on_gpu[1:]] if on_gpu else [])])
    if words["findings"]:
        blocks += [Text("Findings", "heading"), Text(words["findings"])]
    sheet = Poster(words["title"], blocks)
    file = Download("poster.html", sheet.document().encode(), "to print from a browser")
    return Page(sheet, *notes, file)


def _scaling(machine: Machine) -> list[Block]:
    leaders = []
    for case in machine.cases:
        runs = [(c, count) for c in machine.curves if c.case == case for count in c.seconds]
        curve, count = min(runs, key=lambda run: run[0].seconds[run[1]])
        gain = f"{machine.speed_up(curve, count):.2f}× on {units.count(count, 'processor')}"
        leaders.append(f"{case}, {gain} ({version(curve)})")
    plot = plots.measured(machine, 2.45)
    return [
        Text("Speed-up and efficiency", "heading"),
        replace(plot, alt=f"For the poster. {plot.alt}"),  # a plot's ids come from its alt text
        Text(f"Best speed-ups: {'; '.join(leaders)}. {machine.source}", "small"),
    ]


def _projection(machine: Machine) -> list[Block]:
    if not (fits := fits_of(machine)):
        most = units.count(machine.most, "processor")
        return [Text("No projection", "heading"), Text(f"{UNFITTED}. They end at {most}.")]
    plot = plots.projected(machine, fits, 1.4, with_legend=False)  # the one above serves
    best = max(fits, key=lambda fit: plots.at_projected(machine, fit)[0])
    curve, gain = best.model.curve, plots.at_projected(machine, best)[0]
    doubt = " Some fits miss their last point, and will be too high." * bool(too_hopeful(fits))
    return [
        Text(f"A projection to {plots.PROJECTED} processors, not a measurement", "heading"),
        replace(plot, alt=f"For the poster. {plot.alt}"),
        Text(f"The highest: {curve.case}, {gain:.1f}× ({version(curve)}).{doubt}", "small"),
    ]


def _gpu_blocks(study: BlockScaling) -> list[Block]:
    if not study._curves:
        return []
    plot = study._plot(1.6, with_efficiency=False)
    return [
        Text(f"A persistent kernel on the {study._gpu}", "heading"),
        replace(plot, alt=f"For the poster. {plot.alt}"),
        Text(study._leaders(), "small"),
    ]


def _against(pairs: list[tuple[Benchmark, Benchmark]]) -> list[Block]:
    rows: dict[str, dict[str, str]] = {}
    sources = []
    for ours, library in pairs:
        where = "GPU" if ours._outcome.request.subject.on_gpu else "CPU"
        for label, speed in case_speeds(ours, library).items():
            cell, _, size = label.partition(" ")
            rows.setdefault(f"{cell}, {where}, against {library._title}", {})[size] = (
                f"{speed:.2f}×"
            )
            sources.append(f"{where} figures: {provenance(ours._outcome)}")
    if not rows:
        return []
    sizes = list(next(iter(rows.values())))
    table = [[name, *(speeds.get(size, "") for size in sizes)] for name, speeds in rows.items()]
    return [
        Text("Speed against the libraries: above 1× is faster", "heading"),
        Table(["Batch × hidden", *sizes], table),
        Text(" ".join(dict.fromkeys(sources)), "small"),
    ]
