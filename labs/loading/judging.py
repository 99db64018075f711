"""Whether the epochs that a loader delivered are right. Any order of images may be."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpulab import units
from gpulab.errors import SolutionError, fault
from gpulab.loading.batches import USED_UP
from gpulab.loading.pictures import SHAPE

Array = NDArray[Any]

# Of the range from 0 to 1, in root mean square over an image. Any resize that averages passes,
# and so does decoding at a reduced scale.
TOLERANCE = 0.025
# Each usual mistake, as what it would make of the right images.
MISTAKES: dict[str, Callable[[Array], Array]] = {
    "the values run to 255. Divide by 255, once.": lambda x: x * 255,
    "the values were divided by 255 twice.": lambda x: x / 255,
    "the values run from -1 to 1, and must run from 0 to 1.": lambda x: 2 * x - 1,
    "the channels are blue, green, red, and must be red, green, blue.": lambda x: x[:, ::-1],
    "rows and columns are swapped. The transpose is (2, 0, 1).": lambda x: x.swapaxes(2, 3),
    "the image is mirrored. This lab has no augmentation.": lambda x: x[..., ::-1],
    "reshape was used to put the channels first, but it moves no value. Use transpose.": (
        lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape)
    ),
}
OTHER_CAUSE = (
    "the resize. Shrink the whole image with a filter that averages, such as BILINEAR: do not "
    "crop it, keep its proportions, or pick single pixels."
)


class Epoch(NamedTuple):
    """For each image delivered, in order."""

    batches: Array  # its batch's number
    labels: Array
    images: Array


def distances(got: Array, wanted: Array) -> Array:
    """Root mean square differences, with a row for each image that was got."""
    a, b = (x.reshape(len(x), -1).astype(np.float64) for x in (got, wanted))
    squares = (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T
    return np.asarray(np.sqrt(np.maximum(squares, 0) / np.prod(SHAPE)))


def require_count(epoch: int, delivered: int, files: int, batch: int) -> None:
    if delivered == files:
        return
    if delivered > files:
        what, cause = f"more than {files:,} images", "It must end when each file has come once."
    else:
        what, cause = units.count(delivered, "image"), "Is __len__ or a loop's bound too small?"
        if delivered == 0 and epoch > 1:
            cause = USED_UP
        elif delivered == files // batch * batch:
            cause = "The last, smaller batch is missing. Is drop_last set, or a count rounded down?"
    raise _wrong(f"Epoch {epoch} delivered {what} from {units.count(files, 'file')}. {cause}")


def judge(epochs: Sequence[Epoch], wanted: Epoch, batch: int) -> float:
    """Returns the relative error of the pixels, or raises the first thing that is wrong."""
    orders, errors = [], []
    for number, epoch in enumerate(epochs, 1):
        require_count(number, len(epoch.images), len(wanted.images), batch)
        _require_sizes(number, epoch, wanted, batch)
        order = _identify(number, epoch.images, wanted.images)
        _require_each_once(number, order)
        _require_labels(number, epoch.labels, wanted.labels, order)
        orders.append(order)
        errors.append(np.linalg.norm(epoch.images - wanted.images[order]))
    _require_shuffled(epochs, orders)
    return float(max(errors) / np.linalg.norm(wanted.images))


def _wrong(message: str) -> SolutionError:
    return fault("wrong-output", message)


def _require_sizes(number: int, epoch: Epoch, wanted: Epoch, batch: int) -> None:
    sizes, right = (np.unique(e.batches, return_counts=True)[1].tolist() for e in (epoch, wanted))
    if sorted(sizes) != sorted(right):
        shown = ", ".join(map(str, sizes[:8])) + ", ..." * (len(sizes) > 8)
        raise _wrong(
            f"Epoch {number} has batches of {shown} images, but batch_size is {batch}. Every batch "
            "must have that many, except one with the remainder."
        )


def _identify(number: int, got: Array, wanted: Array) -> Array:
    """Which file each image is of."""
    if not np.isfinite(got).all():
        raise _wrong(f"Epoch {number} has NaN or infinite pixels. Is part of an array never set?")
    apart = distances(got, wanted)
    strange = apart.min(1) > TOLERANCE
    if not strange.any():
        return np.asarray(apart.argmin(1))
    cause = OTHER_CAUSE
    for words, mistake in MISTAKES.items():
        mistaken = mistake(wanted)
        if distances(got[strange], mistaken).min(1).max() < TOLERANCE * np.ptp(mistaken):
            cause = words
    raise _wrong(
        f"In epoch {number}, {strange.sum()} of {len(got)} images are not the pixels of any file. "
        f"The worst is {apart.min(1).max():.3g} from the nearest in root mean square, and "
        f"{TOLERANCE} is allowed. The values run from {got.min():.3g} to {got.max():.3g}.\n"
        f"Likely cause: {cause}"
    )


def _require_each_once(number: int, order: Array) -> None:
    times = np.bincount(order, minlength=len(order))
    if times.max() > 1:
        raise _wrong(
            f"In epoch {number}, paths[{times.argmax()}] came {times.max()} times, and "
            f"paths[{times.argmin()}] never. Draw a permutation, not random indices; and if "
            "workers share an iterable data set, give each its own part."
        )


def _require_labels(number: int, got: Array, wanted: Array, order: Array) -> None:
    wrong = np.flatnonzero(got != wanted[order])
    if wrong.size:
        file, reordered = order[wrong[0]], sorted(got) == sorted(wanted)
        cause = "Put images and labels in the same order." if reordered else "Pass it on unchanged."
        raise _wrong(
            f"In epoch {number}, {wrong.size} of {len(got)} labels are wrong: paths[{file}] came "
            f"with {got[wrong[0]]:g}, but labels[{file}] is {wanted[file]:g}. {cause}"
        )


def _require_shuffled(epochs: Sequence[Epoch], orders: list[Array]) -> None:
    for number, order in enumerate(orders, 1):
        if (np.diff(order) > 0).all():
            raise _wrong(f"Epoch {number} has the files in the order given. Shuffle every epoch.")
    groups = [
        {frozenset(order[epoch.batches == batch]) for batch in np.unique(epoch.batches)}
        for epoch, order in zip(epochs, orders, strict=True)
    ]
    for first, second in combinations(range(len(orders)), 2):
        both = f"Epochs {first + 1} and {second + 1}"
        if (orders[first] == orders[second]).all():
            raise _wrong(
                f"{both} have the same order. Shuffle when each epoch starts, not once when the "
                "loader is made, and do not set the same seed each time."
            )
        if groups[first] == groups[second]:
            raise _wrong(
                f"{both} have the same images together in each batch. Shuffle the images, and not "
                "only the order of ready-made batches."
            )
