"""`gpulab train`: make a weights file for the course's network."""

import argparse
import importlib.util
import os
from pathlib import Path

import numpy as np

from gpulab import project
from gpulab.errors import BadFileError, UnavailableError, UsageError
from gpulab.network import choice, dataset
from gpulab.network.weights import load_weights, save_weights

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "train",
        help="train the course's network",
        description="Train the network that course.toml chooses on Fashion-MNIST, on a GPU if "
        "PyTorch has one.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument(
        "--data", type=Path, default=DEBIAN_FOLDER, metavar="DIR", help="holds the four IDX files"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("weights.npz"), metavar="F", help="the file to write"
    )
    parser.add_argument(
        "--epochs", type=int, default=4, metavar="N", help="passes over the training set"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="fixes the first weights and the shuffling"
    )
    parser.set_defaults(handler=_train)


def _train(options: argparse.Namespace) -> int:
    # Whatever can be refused is refused before the minutes of training.
    _check_options(options)
    network, in_use = choice.network(), choice.weights_file()
    images, labels = dataset.read_labelled(
        *(_find(options.data, n) for n in dataset.TRAINING_FILES)
    )
    test_set = dataset.read_labelled(*(_find(options.data, n) for n in dataset.TEST_FILES))
    if importlib.util.find_spec("torch") is None:
        raise UnavailableError("Training needs PyTorch. Install it with `pip install torch`.")
    from gpulab.network.train import accuracy, best_device, train

    def show(epoch: int, loss: float) -> None:
        print(f"Epoch {epoch} of {options.epochs}: training loss {loss:.4f}", flush=True)

    print(f"Training {network.name} on {len(images):,} images ({best_device()})", flush=True)
    weights = train(network, images, labels, options.epochs, options.seed, show)
    save_weights(options.out, weights, dense_dtype=np.float16)
    print(f"Wrote {options.out}", flush=True)
    if in_use is None or in_use.resolve() != options.out.resolve():
        name = os.path.relpath(options.out, project.root())
        print(f'For whole runs to use it, put weights = "{name}" in {project.COURSE_FILE}.')
    # From the file, so that the figure includes the rounding to float16.
    print(f"Test accuracy: {accuracy(load_weights(options.out), *test_set):.4f}")
    return 0


def _check_options(options: argparse.Namespace) -> None:
    if options.epochs < 1:
        raise UsageError(f"--epochs must be at least 1, not {options.epochs}.")
    if options.seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {options.seed}.")
    out = options.out.absolute()
    if out.is_dir():
        raise UsageError(f"--out {options.out} is a folder. Name a file, such as weights.npz.")
    folder = next(parent for parent in out.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UsageError(
            f"Cannot write {options.out}: {folder} is not a writable folder. Choose another --out."
        )


def _find(folder: Path, name: str) -> Path:
    """Browsers often unpack a download, so the name without `.gz` will do."""
    for path in (folder / name, folder / name.removesuffix(".gz")):
        if path.exists():
            return path
    raise BadFileError(
        f"{folder / name} does not exist. On Debian or Ubuntu, run "
        "`sudo apt install dataset-fashion-mnist`. Elsewhere, download the four IDX files from "
        "https://github.com/zalandoresearch/fashion-mnist and name their folder with --data."
    )
