"""Compilers. None of this needs a GPU."""
