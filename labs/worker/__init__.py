"""The process that compiles, runs and times plans. A fault costs it, and nothing else."""
