"""What the machines are: the processor here, and the GPU that a plan is made for."""
