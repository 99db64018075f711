"""Everything that touches the GPU. Importing these modules needs CuPy."""
