"""How many test images get the same label from lab streamed as from PyTorch in float32.

    python benchmarks/same_labels.py [IMAGES]

PyTorch runs on the CPU. With no GPU the kernels run on the emulator, which takes many minutes.
"""

import math
import sys

import numpy as np
import torch

from gpulab.api import with_progress
from gpulab.display.result import provenance, why_not
from gpulab.measure import kinds
from gpulab.measure.subject import Subject
from gpulab.network import choice, dataset
from gpulab.network.torch_model import build_model


def main(count: int) -> None:
    outcome = with_progress(
        kinds.whole_run(Subject.of("streamed", None, {}), count, None, math.inf)
    )
    if not outcome.passed:
        sys.exit(why_not(outcome))
    ours = np.array(list(outcome.result["labels"]), int)

    weights, (images, truth) = choice.weights(), dataset.load_test_set(count)
    model, pixels = build_model(weights), dataset.enlarge(images, weights.network.side)
    with torch.no_grad():
        parts = torch.from_numpy(pixels)[:, None].split(100)
        theirs = torch.cat([model(part.float()).argmax(dim=1) for part in parts]).numpy()
    print(f"The same label for {(ours == theirs).sum():,} of {count:,} images.")
    print(f"Accuracy: ours {(ours == truth).mean():.4f}, PyTorch's {(theirs == truth).mean():.4f}.")
    print(provenance(outcome))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
