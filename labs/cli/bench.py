"""`gpulab bench`: solutions beside the libraries and the floors, in one run."""

import argparse
import contextlib
import json
from typing import Any

import gpulab
from gpulab.catalog.labs import CONVOLUTIONS, FULL_BATCH
from gpulab.cells.solution import CONV2D
from gpulab.cli.measuring import SOLUTION, quiet, status
from gpulab.network import choice
from gpulab.network.architecture import NETWORKS

EVERYTHING = [*(lab.name for lab in CONVOLUTIONS if lab.runs_on == "gpu"), *CONV2D, "simd"]
WHOLE_NETWORK = ["torch-network", "streamed"]
CPU_IMAGES = 1_000
Table = dict[str, Any]  # benchmarks by name


def register(commands: Any) -> None:
    summary = "time solutions beside the libraries and the floor"
    bench = commands.add_parser("bench", help=summary, description=summary)
    bench.add_argument(
        "solutions", nargs="*", metavar="SOLUTION", help=f"{SOLUTION} (default: all)"
    )
    bench.add_argument("--images", type=int, metavar="N", help="default: 10,000")
    bench.add_argument("--network", choices=list(NETWORKS), help="default: the course's")
    bench.add_argument("--json", action="store_true", help="print JSON")
    bench.set_defaults(handler=_bench)


def _bench(options: argparse.Namespace) -> int:
    from gpulab.measure.subject import Subject

    with choice.instead(options.network) if options.network else contextlib.nullcontext():
        with quiet(options.json):
            subjects = {
                name: Subject.of(name, None, {}) for name in options.solutions or EVERYTHING
            }
        if any(subject.lab.is_convolution for subject in subjects.values()):
            return _convolutions(subjects, options)
        peers = [peer.name for subject in subjects.values() for peer in subject.lab.peers]
        with quiet(options.json):
            versions = _benchmarks([*subjects, *peers], options.images)
        report = {"benchmarks": _as_json([versions])}
        print(json.dumps(report, indent=1) if options.json else gpulab.compare(*versions.values()))
        return status(*versions.values())


def _convolutions(subjects: dict[str, Any], options: argparse.Namespace) -> int:
    from gpulab import lesson
    from gpulab.display.floor import Floor

    with quiet(options.json):
        on_cpu = [name for name, subject in subjects.items() if not subject.on_gpu]
        on_gpu = _benchmarks([*(n for n in subjects if n not in on_cpu), "cudnn"], options.images)
        whole = _benchmarks([] if options.solutions else WHOLE_NETWORK, options.images)
        cpu_images = CPU_IMAGES if options.images is None else options.images
        cpu_versions = _benchmarks(["torch-conv", *on_cpu] if on_cpu else [], cpu_images)
        probes = _benchmarks(["gpu-copy", "library-copy", "fma-peak"], None)
    ours, library, arithmetic = probes.values()
    images = on_gpu["cudnn"]._images or FULL_BATCH
    floors = {
        "floor": Floor(library, arithmetic, images),
        "memory-floor": Floor(library, arithmetic, images, memory_only=True),
    }
    tables = [table for table in (on_gpu | floors, whole, cpu_versions) if table]
    comparable = ours.seconds and library.seconds and ours._machine == library._machine
    share = (library.seconds or 0) / (ours.seconds or 1) if comparable else None
    if options.json:
        report = _as_json(tables) | {name: b._json() for name, b in probes.items()}
        print(json.dumps({"benchmarks": report, "copy_share": share}, indent=1))
    else:
        first, *others = (gpulab.compare(*table.values()) for table in tables)
        timed = [b for b in on_gpu.values() if b.passed]
        errors = [lesson.error_against_time(*timed)] if timed else []
        print(first, *errors, *others, lesson.bandwidth(ours, library), sep="\n\n")
        if share:
            print(f"The copy kernel reaches {share:.1%} of CUDA's copy.")
    return status(*(on_gpu | whole | cpu_versions | probes).values())


def _as_json(tables: list[Table]) -> dict[str, Any]:
    report = {}
    for table in tables:
        comparison = gpulab.compare(*table.values())
        for name, b in table.items():
            report[name] = b._json() | {"speed_up": comparison._speed_up(b) if b.passed else None}
    return report


def _benchmarks(names: list[str], images: int | None) -> Table:
    return {name: gpulab.benchmark(name, images=images) for name in dict.fromkeys(names)}
