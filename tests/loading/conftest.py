"""Loaders made of edited reference cells, and small folders of JPEG files."""

import numpy as np
import pytest

from gpulab.cells.notebooks import LabCells, load
from gpulab.cells.sync import reference_cells
from gpulab.loading import pictures


@pytest.fixture
def loader_of():
    """As from a notebook: its classes are in no module that another process could import."""

    def make(lab, *edits, notebook="chapter.ipynb"):
        text = reference_cells(lab)[None]
        for old, new in edits:
            assert old in text, old
            text = text.replace(old, new, 1)
        return load(LabCells(lab, notebook, (text,)))

    return make


@pytest.fixture
def photos(tmp_path):
    """Two classes of 15 files, which are easy to tell apart."""
    chance = np.random.default_rng(0)
    for label, name in enumerate(("dark", "light")):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(15):
            colours = (chance.integers(0, 120, (4, 4, 3)) + 130 * label).astype(np.uint8)
            content = pictures.jpeg(colours, (80, 64), 2)
            (tmp_path / "photos" / name / f"{number}.jpg").write_bytes(content)
    return tmp_path / "photos"
