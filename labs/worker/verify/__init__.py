"""Whether an output is right, and if not, where and why it is wrong."""
