"""Lab cells: their syntax, and how they become solutions."""
