"""Nsight Compute and compute-sanitizer, each wrapped round a process that replays the plans."""
