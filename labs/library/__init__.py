"""gpulab's convolution as a library call, in the caller's process and on the caller's stream."""

from gpulab.library.convolution import conv2d

__all__ = ["conv2d"]
