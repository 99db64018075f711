"""gpulab.rnn and gpulab.lstm beside torch.nn on the CPU: ten cases, on the same threads."""

import statistics
import time
from functools import partial

import torch

import gpulab
from gpulab.catalog.recurrent import COURSE_SIZES, COURSE_STEPS
from gpulab.machine import cpu
from gpulab.worker.cpu_peer import keep_freed_memory

WARM_UP, FEWEST, SECONDS = 2, 7, 1.0
# The most that our time may be, as a multiple of PyTorch's.
CELLS = (("RNN", gpulab.rnn, torch.nn.RNN, 1.0), ("LSTM", gpulab.lstm, torch.nn.LSTM, 1.5))


def medians(*calls):
    """They take turns, so that a busy moment slows both."""
    times = [[] for _ in calls]
    while len(times[0]) < WARM_UP + FEWEST or sum(map(sum, times)) < SECONDS:
        for call, seconds in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[WARM_UP:]) for seconds in times]


@torch.inference_mode()
def main():
    keep_freed_memory()
    torch.set_num_threads(cpu.cores())
    print(f"{cpu.processor().name}, {cpu.cores()} threads, PyTorch {torch.__version__}")
    print(f"{'':12}{'gpulab, ms':>12}{'PyTorch, ms':>13}{'Time ratio':>12}{'Difference':>12}")
    missed = False
    for name, function, module, limit in CELLS:
        for batch, hidden in COURSE_SIZES:
            layer, x = module(hidden, hidden).eval(), torch.randn(COURSE_STEPS, batch, hidden)
            calls = (partial(function, x, *layer.parameters()), partial(layer, x))
            difference = (calls[0]()[0] - calls[1]()[0]).abs().max().item()
            ours, theirs = medians(*calls)
            met = ours <= limit * theirs and difference <= 1e-5
            missed |= not met
            print(
                f"{f'{name} {batch}×{hidden}':12}{ours * 1e3:12.2f}{theirs * 1e3:13.2f}"
                f"{ours / theirs:12.2f}{difference:12.0e}{'' if met else '  missed'}"
            )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
