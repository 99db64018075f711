"""Making JPEG files, and what a loader should make of them."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, UnidentifiedImageError

from gpulab import units
from gpulab.errors import BadFileError

SIDE = 32
SHAPE = (3, SIDE, SIDE)
QUALITY = 85
MOST_NAMED = 5

Pixels = NDArray[np.float32]


def jpeg(small: NDArray[np.uint8], size: tuple[int, int], grain: int, mode: str = "RGB") -> bytes:
    """Enlarges H x W x 3 colours. The grain, in levels, gives the file a photograph's detail."""
    large = Image.fromarray(small).resize(size, Image.Resampling.BICUBIC)
    file = io.BytesIO()
    grainy = ImageChops.add(large, _grain(size, grain), offset=-grain)
    grainy.convert(mode).save(file, "JPEG", quality=QUALITY)
    return file.getvalue()


@cache
def _grain(size: tuple[int, int], levels: int) -> Image.Image:
    noise = np.random.default_rng(0).integers(0, 2 * levels + 1, size[::-1], np.uint8)
    return Image.fromarray(noise).convert("RGB")


def pixels(file: Path | IO[bytes]) -> Pixels:
    """The network's input: channels first, from 0 to 1."""
    with Image.open(file) as whole:
        bands = whole.convert("RGB").split()
    planes = [band.resize(SHAPE[1:], Image.Resampling.BILINEAR) for band in bands]
    return np.array(planes, np.float32) / np.float32(255)


def readable(paths: Sequence[Path], advice: str) -> list[Pixels]:
    """Each file's pixels, unless some are corrupt: those are named."""
    good, bad = [], []
    for path in paths:
        try:
            good.append(pixels(path))
        except UnidentifiedImageError:
            bad.append(f"{path} (it is not an image)")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            bad.append(f"{path} ({getattr(error, 'strerror', None) or error})")
    if bad:
        more = [f"{len(bad) - MOST_NAMED:,} more"] * (len(bad) > MOST_NAMED)
        names = units.listing(bad[:MOST_NAMED] + more)
        raise BadFileError(f"{units.count(len(bad), 'image')} cannot be read: {names}. {advice}")
    return good
