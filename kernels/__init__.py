"""The reference solutions: each .cu or .c file has its launcher beside it."""
