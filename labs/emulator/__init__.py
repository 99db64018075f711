"""CUDA C++ on the CPU: compiled by the host's compiler, and run under a runtime that watches it."""
