"""`gpulab bench`: solutions beside the libraries and the floors, in one run."""

import argparse
import json
from collections import defaultdict
from functools import partial
from typing import Any

import gpulab
from gpulab.catalog.labs import CONVOLUTIONS, FULL_BATCH
from gpulab.cells.solution import CONV2D
from gpulab.cli.measuring import SOLUTION, quiet, status
from gpulab.network import choice
from gpulab.network.architecture import NETWORKS

ON_GPU = [lab.name for lab in CONVOLUTIONS if lab.runs_on == "gpu"]
EVERYTHING = [*ON_GPU, *CONV2D, "simd", "streamed"]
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
    # A floor reads the network when it is shown, so the report is made inside this too.
    with choice.instead(options.network or ""), quiet(options.json):
        tables, probes = _measured(options.solutions or EVERYTHING, options.images)
        report = (_as_json if options.json else _as_text)(tables, probes)
    print(report)
    return status(*(b for table in (*tables, probes) for b in table.values()))


def _measured(names: list[str], images: int | None) -> tuple[list[Table], Table]:
    """A table for each problem, with its peers. Convolutions come first, and bring the probes."""
    from gpulab.display.floor import Floor
    from gpulab.measure.subject import Subject

    groups: dict[object, list[str]] = defaultdict(list)
    peers: dict[object, list[str]] = defaultdict(list, {"gpu": ["cudnn"]})
    for name in names:
        subject = Subject.of(name, None, {})
        processor = "gpu" if subject.on_gpu else "cpu"
        key = processor if subject.lab.is_convolution else type(subject.lab.checks[0])
        groups[key].append(name)
        peers[key] += [peer.name for peer in subject.lab.peers]
    tables, probes = [], {}
    if groups.keys() & {"gpu", "cpu"}:
        on_gpu = _benchmarks(groups.pop("gpu", []) + peers["gpu"], images)
        probes = _benchmarks(["gpu-copy", "library-copy", "fma-peak"], None)
        _, copy, arithmetic = probes.values()
        floor = partial(Floor, copy, arithmetic, on_gpu["cudnn"]._images or FULL_BATCH)
        tables.append(on_gpu | {"floor": floor(), "memory-floor": floor(memory_only=True)})
    if on_cpu := groups.pop("cpu", None):
        tables.append(
            _benchmarks(["torch-conv", *on_cpu], CPU_IMAGES if images is None else images)
        )
    # The first of a table is what the others' speeds are against.
    return tables + [_benchmarks(peers[key] + own, images) for key, own in groups.items()], probes


def _copy_share(probes: Table) -> float | None:
    if not probes:
        return None
    ours, library = probes["gpu-copy"], probes["library-copy"]
    comparable = ours.seconds and library.seconds and ours._machine == library._machine
    return library.seconds / ours.seconds if comparable else None


def _as_json(tables: list[Table], probes: Table) -> str:
    report = {}
    for table in tables:
        comparison = gpulab.compare(*table.values())
        for name, b in table.items():
            report[name] = b._json() | {"speed_up": comparison._speed_up(b) if b.passed else None}
    report |= {name: b._json() for name, b in probes.items()}
    return json.dumps({"benchmarks": report, "copy_share": _copy_share(probes)}, indent=1)


def _as_text(tables: list[Table], probes: Table) -> str:
    from gpulab import lesson

    shown: list[object] = [gpulab.compare(*table.values()) for table in tables]
    if probes:
        if timed := [b for b in tables[0].values() if b.passed and b._version != "floor"]:
            shown.insert(1, lesson.error_against_time(*timed))
        shown.append(lesson.bandwidth(probes["gpu-copy"], probes["library-copy"]))
    if share := _copy_share(probes):
        shown.append(f"The copy kernel reaches {share:.1%} of CUDA's copy.")
    return "\n\n".join(map(str, shown))


def _benchmarks(names: list[str], images: int | None) -> Table:
    return {name: gpulab.benchmark(name, images=images) for name in dict.fromkeys(names)}
