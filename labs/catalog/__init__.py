"""What the labs ask for: arrays, a reference, a tolerance, bytes and operations."""
