"""gpulab.rnn and gpulab.lstm beside torch.nn on ten cases: on the same threads, or on a GPU."""

import argparse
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
# On a GPU, the least that our speed may be as a multiple of cuDNN's: in any case, and overall.
GPU_LEAST, GPU_MEAN = 0.9, 2.0


@torch.inference_mode()
def medians(calls, wait):
    """They take turns, so that a busy moment slows both."""
    times = [[] for _ in calls]
    while len(times[0]) < WARM_UP + FEWEST or sum(map(sum, times)) < SECONDS:
        for call, seconds in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            wait()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[WARM_UP:]) for seconds in times]


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="use CUDA tensors, beside cuDNN")
    on_gpu = parser.parse_args().gpu
    if on_gpu and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    device, wait = ("cuda", torch.cuda.synchronize) if on_gpu else ("cpu", lambda: None)
    keep_freed_memory()
    torch.set_num_threads(cpu.cores())
    torch.backends.cudnn.allow_tf32 = False
    threads = f"{cpu.processor().name}, {cpu.cores()} threads"
    print(f"{torch.cuda.get_device_name() if on_gpu else threads}, PyTorch {torch.__version__}")
    print(f"{'':12}  gpulab, ms  PyTorch, ms  Time ratio   Speed  Difference", end="")
    print("  cuDNN's" * on_gpu)
    missed, speeds = False, []
    for name, function, module, limit in CELLS:
        for batch, hidden in COURSE_SIZES:
            layer, x = module(hidden, hidden).eval(), torch.randn(COURSE_STEPS, batch, hidden)
            expected = layer(x)[0]  # on the CPU: some of cuDNN's own kernels are 1e-5 from it
            layer, x = layer.to(device), x.to(device)
            calls = (partial(function, x, *layer.parameters()), partial(layer, x))
            difference, library = ((f()[0].cpu() - expected).abs().max().item() for f in calls)
            ours, theirs = medians(calls, wait)
            speeds.append(theirs / ours)
            met = speeds[-1] >= (GPU_LEAST if on_gpu else 1 / limit) and difference <= 1e-5
            missed |= not met
            print(
                f"{f'{name} {batch}×{hidden}':12}{ours * 1e3:12.3f}{theirs * 1e3:13.3f}"
                f"{ours / theirs:12.2f}{speeds[-1]:7.2f}×{difference:12.0e}"
                + f"{library:9.0e}" * on_gpu
                + "  missed" * (not met)
            )
    mean = statistics.geometric_mean(speeds)
    too_low = on_gpu and mean < GPU_MEAN
    print(f"Geometric mean of the speeds: {mean:.2f}×{'  missed' * too_low}")
    return int(missed or too_low)


if __name__ == "__main__":
    raise SystemExit(main())
