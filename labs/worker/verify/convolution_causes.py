"""The usual mistakes in a convolution, each recognised by what it does to the output."""

import numpy as np

from gpulab.catalog.convolution import Convolution, convolve
from gpulab.catalog.problem import Reader, Values
from gpulab.worker.verify.comparison import Comparison, Mask
from gpulab.worker.verify.description import along

ROWS, COLUMNS = 2, 3


def of_wrong_values(comparison: Comparison, read: Reader) -> str:
    problem, wrong = comparison.problem, comparison.wrong
    assert isinstance(problem, Convolution)
    image, output_map = np.argwhere(wrong)[0][:2]
    row = int(comparison.rows[image])
    x, k = read("x", range(row, row + 1)), read("k", range(problem.M))

    def explains(guess: Values) -> bool:
        close = np.abs(comparison.got[image] - guess[0]) < 1e-3 * problem.scale
        return bool(close.mean() > 0.95 and close[wrong[image]].mean() > 0.95)

    for mistake, inputs in _mistakes(x, k, read("x", range(1))).items():
        if explains(convolve(*inputs)):
            return mistake
    if problem.H == problem.W and explains(convolve(x, k).swapaxes(ROWS, COLUMNS)):
        return "the output is transposed: h and w are swapped in the store."
    if found := seam(wrong):
        return f"{found} Is the halo, the K - 1 extra rows and columns of a tile, fully loaded?"
    if _only_at_the_edge(wrong):
        return "an edge. The inside is right: check the bounds that partial tiles and halos use."
    pixels = np.flatnonzero(wrong.any(axis=(0, 1)))
    if 0 < pixels[0] == wrong[0, 0].size - len(pixels):
        return "the last, partial group of pixels. Everything before it in a map is right."
    if image > 0:
        return "the step between images. Image b starts at b*C*H*W in x and b*M*H_out*W_out in y."
    if output_map > 0:
        return "the step between maps. Filter m starts at m*C*K*K in k; map m at m*H_out*W_out."
    if problem.H != problem.W:
        return "H and W are mixed up, as this image is not square; or a size is hard-coded."
    if problem.C > 1:
        return "the loop over channels. Channel c starts at c*H*W in an image, c*K*K in a filter."
    return (
        "the index arithmetic, or a size that is hard-coded. Rows of x are W long, but rows of y "
        "are W - K + 1."
    )


def _mistakes(x: Values, k: Values, first_image: Values) -> dict[str, tuple[Values, Values]]:
    """For each mistake, the inputs whose correct convolution equals its output."""
    short_row, short_column = k.copy(), k.copy()
    short_row[:, :, -1], short_column[:, :, :, -1] = 0, 0
    return {
        "the filter is flipped. These layers use k[p][q] as it is.": (x, k[:, :, ::-1, ::-1]),
        "the filter is transposed: p and q are swapped in one index.": (x, k.swapaxes(2, 3)),
        "only the last channel counts. Is the sum reset inside the loop?": (x[:, -1:], k[:, -1:]),
        "only channel 0 counts. Is the loop over c missing?": (x[:, :1], k[:, :1]),
        "c is missing from the index of x.": (np.broadcast_to(x[:, :1], x.shape), k),
        "c is missing from the index of k.": (x, np.broadcast_to(k[:, :1], k.shape)),
        "every map uses filter 0: m is missing from k's index.": (
            x,
            np.broadcast_to(k[:1], k.shape),
        ),
        "every image reads image 0: b is missing from x's index.": (first_image, k),
        "the loop over p stops one row early.": (x, short_row),
        "the loop over q stops one column early.": (x, short_column),
    }


def seam(faulty: Mask) -> str | None:
    """A description, if whole rows or columns are faulty at a regular distance."""
    if faulty.ndim != 4:
        return None
    plane = faulty.any(axis=(0, 1))
    for axis, noun in enumerate(("rows", "columns")):
        lines = plane.mean(axis=1 - axis) > 0.9
        if lines.all() or not lines.any():
            continue
        for period in range(2, len(lines) // 2 + 1):
            if (lines[period:] == lines[:-period]).all():
                return f"a tile seam. The faults repeat every {period} {noun}."
    return None


def _only_at_the_edge(wrong: Mask) -> bool:
    """Whether what is right is one rectangle that covers the centre."""
    right = ~np.asarray(wrong.any(axis=(0, 1)))
    rectangle = along(right, 0)[:, None] & along(right, 1)
    return bool(right[right.shape[0] // 3, right.shape[1] // 3] and (right == rectangle).all())
