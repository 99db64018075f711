"""gpulab's kernels as PyTorch operators. Importing this imports PyTorch."""

from gpulab.operators.recurrent import lstm, rnn

__all__ = ["lstm", "rnn"]
