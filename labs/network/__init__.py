"""The network around the two convolutions: its data, its weights and its other stages."""
