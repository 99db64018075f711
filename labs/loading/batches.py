"""What a loader must hand over, and what to say when it raises instead."""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpulab.errors import SolutionError, fault
from gpulab.loading.pictures import SHAPE
from gpulab.plan.tracing import PACKAGE, python_line

FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')
WORKER_DIED = (
    "A worker process died. Run it with no workers to see why; if it works then, there may be too "
    "little memory, or too little room in /dev/shm, for this many."
)
USED_UP = (
    "A generator, or iter(loader), can be gone through only once. Return the DataLoader itself, "
    "or an object whose __iter__ starts a new epoch each time."
)


def epoch_of(loader: Any) -> Iterator[tuple[Any, Any]]:
    """One pass, with each batch's types and shapes checked."""
    if not (hasattr(loader, "__iter__") or hasattr(loader, "__getitem__")):
        raise fault(
            "wrong-output",
            f"forward returned {_described(loader)}. It must return a loader: something that a "
            "for loop can go through, once for each epoch.",
        )
    for batch in loader:
        if complaint := _complaint(batch):
            raise fault("wrong-output", complaint)
        yield batch[0], batch[1]


def _complaint(batch: Any) -> str | None:
    import torch

    if not isinstance(batch, tuple | list) or len(batch) != 2:
        return f"A batch is {_described(batch)}. It must be a pair: (images, labels)."
    images, labels = batch
    for name, part, dtype in (("images", images, torch.float32), ("labels", labels, torch.int64)):
        if not isinstance(part, torch.Tensor):
            return (
                f"A batch's {name} are {_described(part)}, not a tensor. A DataLoader with a "
                "batch_size makes tensors of arrays and numbers; so does torch.as_tensor."
            )
        if part.dtype != dtype or part.device.type != "cpu":
            found = f"{part.dtype} on {part.device}"
            return f"A batch's {name} are {found}. Convert them to {dtype}, on the CPU."
    if images.shape[1:] != SHAPE or not len(images):
        last = images.shape[1:] == (*SHAPE[1:], 3)
        advice = " Pillow puts the channels last: transpose each image with (2, 0, 1)." * last
        return (
            f"A batch's images have the shape {tuple(images.shape)}. It must be (n, 3, 32, 32), "
            f"for n images of three channels.{advice}"
        )
    if labels.shape != (len(images),):
        return (
            f"A batch of {len(images)} images has labels of shape {tuple(labels.shape)}. "
            f"It must be ({len(images)},): one whole number for each image."
        )
    return None


def _described(thing: Any) -> str:
    return "None" if thing is None else f"of type {type(thing).__name__}"


@contextmanager
def as_findings(when: str) -> Iterator[None]:
    """Whatever the loader raises, here or in a worker, becomes a finding that quotes its line."""
    try:
        yield
    except SolutionError:
        raise
    except (Exception, SystemExit) as error:
        raise fault("crash", f"{when}, the loader stopped with {_explained(error)}") from None


def _explained(error: BaseException) -> str:
    text = str(error).strip()
    if "Original Traceback" in text:  # PyTorch passes a worker's error on as text
        what, line = text.rpartition("\n")[2], _line_in_worker(text)
    else:
        what, line = f"{type(error).__name__}: {text}", python_line(error)
    if "DataLoader worker (pid" in what:
        return f"{what}\n{WORKER_DIED}"
    if "stack expects each tensor to be equal size" in what:
        return f'{what}\nSome files are grey, and their sizes differ: convert to "RGB", and resize.'
    return what + line


def _line_in_worker(traceback: str) -> str:
    for file, number, function in reversed(FRAME.findall(traceback)):
        line = linecache.getline(file, int(number)).strip()
        ours = (
            PACKAGE in Path(file).parents or Path(linecache.__file__).parent in Path(file).parents
        )
        if line and not ours and "site-packages" not in Path(file).parts:
            return f"\nIn {function}, in a worker, Python line {number}:\n    {line}"
    return ""
