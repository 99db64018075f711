"""Tables of what is known before anything is timed: the layers' sizes, and the machine."""

from gpulab import units
from gpulab.catalog.lab import layers_of
from gpulab.display.blocks import Block, Page, Table, Text
from gpulab.machine import cpu
from gpulab.machine.gpu import GENERIC
from gpulab.measure import session
from gpulab.network import choice
from gpulab.network.architecture import FALL_2019


def layer_table(images: int) -> Page:
    layers = list(layers_of(choice.network(), images).values())
    rows = [
        [f"{name}, {meaning}"]
        + [" × ".join(f"{n:,}" for n in layer.buffers()[index].shape) for layer in layers]
        for index, name, meaning in ((1, "x", "input"), (2, "k", "filters"), (0, "y", "output"))
    ]
    rows += [
        ["Bytes that must move"] + [f"{units.significant(p.bytes / 1e9)} GB" for p in layers],
        ["Operations"] + [f"{units.significant(p.flops / 1e9)} GFLOP" for p in layers],
        ["Operations per byte"] + [units.significant(p.flops / p.bytes) for p in layers],
    ]
    return Page(Table((units.count(images, "image"), "Layer 1", "Layer 2"), rows), *_network_note())


def _network_note() -> list[Block]:
    network = choice.network()
    if network == FALL_2019:
        return []
    layers = ", and ".join(
        f"layer {n} takes {s.C} × {s.H} × {s.W} to {s.M} × {s.H_out} × {s.W_out}"
        for n, s in enumerate(network.layers, start=1)
    )
    words = (
        f"This course uses the {network.name} network: {layers}, with {network.K} × {network.K} "
        "filters. Checks, times and tables are for these layers. The worked examples in the text "
        "and the diagrams use the Fall 2019 network, so their numbers differ from yours."
    )
    return [Text(words, "note")]


def machine_table() -> Page:
    processor, device = cpu.processor(), session.target()
    caches = ", ".join(f"{name} {units.size(size)}" for name, size in processor.caches.items())
    rows = [("CPU", f"{processor.name}, {units.count(processor.cores, 'core')} for us")]
    rows += [("CPU caches", caches)] if caches else []
    blocks: list[Block] = [Table(("", "The machine of this report"), rows, (0, 1))]
    if device is not GENERIC:
        rows += [
            ("GPU", f"{device.name}, sm_{device.arch}"),
            ("Multiprocessors (SMs)", f"{device.multiprocessors}"),
            ("Threads an SM", f"{device.threads_per_multiprocessor:,}"),
            ("Registers an SM", f"{device.registers_per_multiprocessor:,}"),
            ("Shared memory an SM", units.size(device.shared_per_multiprocessor)),
            ("L2 cache", units.size(device.l2_cache)),
            ("GPU memory", units.size(device.memory)),
        ]
    if device.peak_bandwidth:
        rows.append(("Specified bandwidth", f"{device.peak_bandwidth / 1e9:,.0f} GB/s"))
    if not session.gpu():
        stored = f" GPU figures are stored measurements from the {device.name}, and say so."
        blocks.append(Text(f"{session.gpu_or_reason()}{stored * (device is not GENERIC)}", "note"))
    return Page(*blocks, *_network_note())
