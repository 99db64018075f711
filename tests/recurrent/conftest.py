import pytest

import gpulab
from gpulab import project
from gpulab.cells.solution import Solution, resolve


@pytest.fixture
def panels():
    """The reference of lab rnn-panels, with (old, new) edits to its C."""

    def make(*edits, **options):
        text = (project.kernels_folder() / "rnn_panels.c").read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        forward = resolve("rnn-panels").forward
        forward.__globals__["panels"] = gpulab.c(text, **options)
        return Solution(forward, "rnn-panels")

    return make
