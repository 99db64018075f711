"""gpulab."""
