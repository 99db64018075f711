import gzip
import struct

import numpy as np
import pytest


@pytest.fixture
def write_idx():
    def write(path, values):
        values = np.asarray(values, np.uint8)
        header = struct.pack(f">4B{values.ndim}I", 0, 0, 8, values.ndim, *values.shape)
        content = header + values.tobytes()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path

    return write


@pytest.fixture
def small_arrays():
    """The weights of a network that goes 1 x 12 -> 2 x 10 -> 2 x 5 -> 4 x 3 -> 7 -> 10."""
    shapes = {
        "conv1": (2, 1, 3, 3),
        "conv2": (4, 2, 3, 3),
        "dense1_weight": (7, 36),
        "dense1_bias": (7,),
        "dense2_weight": (10, 7),
        "dense2_bias": (10,),
    }
    random = np.random.default_rng(0)
    return {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
