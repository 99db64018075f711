"""The scaling study: its plots, its projection and its poster."""
