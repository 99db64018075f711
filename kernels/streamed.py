# lab: streamed
import math
from pathlib import Path
from typing import Any

import gpulab
from gpulab import Array

dense = gpulab.cuda(Path(__file__).with_name("streamed.cu"))


def forward(
    labels: Array,
    images: Array,
    k1: Array,
    k2: Array,
    w1: Array,
    b1: Array,
    w2: Array,
    b2: Array,
    chunk: int | None = None,
    overlap: bool = True,
) -> None:
    (B, side, _), (M2, M1, K, _), (units, L) = images.shape, k2.shape, w1.shape
    half, multiprocessors = (side - K + 1) // 2, gpulab.device().multiprocessors
    chunk = min(B, chunk or min(1_024, math.ceil(B / 4)))
    count = min(math.ceil(L / 32), max(1, 2 * multiprocessors // math.ceil(chunk / 128)))
    first_layer, second_layer = gpulab.solution("pooled"), gpulab.solution("split")
    kernels = dense.define(UNITS=units, CLASSES=len(w2))
    pooled = gpulab.empty((chunk, M1, half, half))
    features = gpulab.empty((chunk, M2, half - K + 1, half - K + 1))
    slices, found = gpulab.empty((count, chunk, units)), gpulab.empty(chunk, "int32")

    def label(to: Array, pixels: Array, stream: Any = None) -> None:
        """Classify up to a chunk of images that are on the GPU, and copy their labels to `to`."""
        n = len(pixels)
        first_layer(pooled[:n], pixels, k1, stream=stream)
        second_layer(features[:n], pooled[:n], k2, stream=stream)
        grid = (math.ceil(n / 128), count)
        kernels.dense_slices(grid, (16, 16), (slices, features[:n], w1, n, L // 4), stream=stream)
        kernels.classify(n, units, (found[:n], slices, count, b1, w2, b2), stream=stream)
        gpulab.copy(to, found[:n], stream)

    parts = [slice(start, start + chunk) for start in range(0, B, chunk)]
    if not overlap:  # everything in turn, on the default stream
        arrival = gpulab.empty((chunk, side, side), "uint8")
        for part in parts:
            pixels = arrival[: len(images[part])]
            gpulab.copy(pixels, images[part])
            label(labels[part], pixels)
        return

    # BEGIN SOLUTION
    copying, computing = gpulab.stream(), gpulab.stream()
    arrivals = gpulab.empty((2, chunk, side, side), "uint8")
    finished: list[Any] = []
    for number, part in enumerate(parts):
        pixels = arrivals[number % 2, : len(images[part])]
        if number >= 2:
            copying.wait_event(finished[number - 2])  # that chunk had this buffer
        gpulab.copy(pixels, images[part], copying)
        computing.wait_event(copying.record())
        label(labels[part], pixels, computing)
        finished.append(computing.record())
    # END SOLUTION
